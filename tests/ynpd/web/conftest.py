"""A real daemon, a real `ynp ui`, and pages in one Chromium that must log no error."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

import ynp
from tests.interpreters import lacking
from tests.ynpd.server.harness import running
from tests.ynpd.web.profiles import write
from ynpd.cli.commands.ui import open_site
from ynpd.web import serving as server
from ynpd.web.guard import Keys

YNP = Path(sys.executable).with_name("ynp")
PATIENCE_MS = 20_000
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]
TAB_FLAGS = [
    *CHROMIUM_FLAGS,
    # Starting a renderer for each test would cost a third of their time.
    "--renderer-process-limit=1",
    "--disable-site-isolation-trials",
    "--enable-unsafe-swiftshader",  # speedscope needs WebGL
]


@dataclass(frozen=True)
class Ui:
    """A running `ynp ui`, and its user's home."""

    url: str
    home: Path
    process: subprocess.Popen | None = None

    @property
    def filters(self):
        return self.home / ".config/ynp/filters.toml"

    def at(self, **route):
        return f"{self.url}?{urlencode(route, doseq=True)}"


@contextmanager
def serving(*arguments, address="embedded", browser=False, env=None):
    """Run the command."""
    with tempfile.TemporaryDirectory() as home:
        own = {"HOME": home, "XDG_CONFIG_HOME": f"{home}/.config", "TMPDIR": home}
        command = [YNP, "ui", "--connect", address, *map(str, arguments)]
        with subprocess.Popen(
            command if browser else [*command, "--no-browser"],
            env=os.environ | own | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                url = process.stdout.readline().strip()
                assert url, process.stderr.read()
                yield Ui(url, Path(home), process)
            finally:
                process.kill()


@contextmanager
def serving_here(address, *files, env=None):
    """Serve what the command would from this process, which has imported it all already."""
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name, value in {"XDG_CONFIG_HOME": f"{home}/.config", **(env or {})}.items():
            patch.setenv(name, value)
        listener, keys = stack.enter_context(server.listen(0)), Keys()
        site = open_site(address, list(map(str, files)), stack)
        stack.enter_context(server.serving(listener, site, keys))
        yield Ui(f"http://{server.HOST}:{listener.getsockname()[1]}/{keys.token}/", Path(home))


@pytest.fixture(scope="session")
def web_daemon():
    """Shared by all tests, so it may hold what others left. `daemon` is an empty one."""
    with tempfile.TemporaryDirectory() as folder, running(Path(folder)) as remote:
        remote.address = f"unix:{remote.socket}"
        yield remote


@pytest.fixture(scope="session")
def web_ui(web_daemon):
    with serving(address=web_daemon.address) as served:
        yield served


@pytest.fixture
def daemon(web_daemon):
    """The shared daemon, emptied after the test."""
    yield web_daemon
    for session in web_daemon.sessions():
        web_daemon.detach(session, discard=True)
    web_daemon.await_analyses()
    for path in web_daemon.folder.iterdir():
        path.unlink()


@pytest.fixture
def client(daemon):
    with ynp.connect(daemon.address) as connected:
        yield connected


@pytest.fixture
def ui(web_ui, daemon):
    """The shared `ynp ui`, for `daemon`, with no filter sets."""
    yield web_ui
    shutil.rmtree(web_ui.filters.parent, ignore_errors=True)


@pytest.fixture
def add(daemon):
    """Put a snapshot of known times among the daemon's, and return its id."""

    def add(name, doings):
        write(daemon.folder / f"{name}.ynp", doings)
        return next(each.id for each in daemon.snapshots() if each.name == f"{name}.ynp")

    return add


@pytest.fixture
def start_ui():
    """Start a `ynp ui` of the test's own."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(serving(*arguments, **options))


@pytest.fixture
def serve():
    """As `start_ui`, for a test that is not about the command."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(serving_here(*arguments, **options))


@contextmanager
def marked_running(loop):
    """Playwright leaves its loop marked as this thread's, which `asyncio.run` would refuse."""
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def shared_tab():
    """Opening a tab costs more than most tests, so all use one. It comes with Playwright's loop."""
    # The shell is the same engine without the windows, and takes half the time.
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not chromium:
        lacking("Chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=TAB_FLAGS)
        # Without a GPU, a spinner would take the CPU from the answer that it waits for.
        tab = browser.new_page(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
        tab.set_default_timeout(PATIENCE_MS)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield tab, loop
        asyncio._set_running_loop(loop)


@pytest.fixture
def unwatched_page(shared_tab):
    """An empty tab, with nothing left of the test before."""
    tab, loop = shared_tab
    with marked_running(loop):
        yield tab
        tab.unroute_all(behavior="ignoreErrors")
        tab.goto("about:blank")
        tab.mouse.move(0, 0)
        tab.context.clear_cookies()


@pytest.fixture
def page(unwatched_page):
    """An exception, console error or CSP violation in it fails the test."""
    problems = []

    def note(message):
        # Chromium logs each refused call, which the page is there to explain.
        refused = "Failed to load resource" in message.text and "/api/" in message.location["url"]
        if message.type == "error" and not refused:
            problems.append(f"{message.text} at {message.location['url']}")

    listeners = {"console": note, "pageerror": lambda error: problems.append(error.stack)}
    for event, listener in listeners.items():
        unwatched_page.on(event, listener)
    yield unwatched_page
    for event, listener in listeners.items():
        unwatched_page.remove_listener(event, listener)
    assert not problems
