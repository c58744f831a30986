"""A real daemon, a real `ynp ui`, and pages in one Chromium that must log no error."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

import ynp
from tests.ynpd.server.harness import running

YNP = Path(sys.executable).with_name("ynp")
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


class Ui:
    """A running `ynp ui`. Its user's home is `home`, and their filter sets are in `filters`."""

    def __init__(self, process, home):
        self.process, self.home = process, home
        self.filters = home / ".config/ynp/filters.toml"
        self.url = process.stdout.readline().strip()
        assert self.url, process.stderr.read()

    def at(self, **route):
        return f"{self.url}?{urlencode(route, doseq=True)}"


@contextmanager
def serving(*arguments, address="embedded", home=None, browser=False, env=None):
    with tempfile.TemporaryDirectory() as folder:
        home = home or Path(folder)
        own = {"HOME": str(home), "XDG_CONFIG_HOME": str(home / ".config"), "TMPDIR": folder}
        command = [YNP, "ui", "--connect", address, *map(str, arguments)]
        with subprocess.Popen(
            command if browser else [*command, "--no-browser"],
            env=os.environ | own | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield Ui(process, home)
            finally:
                process.kill()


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
def start_ui():
    """Start a `ynp ui` of the test's own. `serving` does it for a longer scope."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(serving(*arguments, **options))


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is missing: make tools")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """A tab. An exception, console error or CSP violation in any tab fails the test."""
    problems = []

    def note(message):
        # Chromium logs each refused call, which the page is there to explain.
        refused = "Failed to load resource" in message.text and "/api/" in message.location["url"]
        if message.type == "error" and not refused:
            problems.append(f"{message.text} at {message.location['url']}")

    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(20_000)
        context.on("console", note)
        context.on("weberror", lambda failure: problems.append(failure.error.stack))
        yield context.new_page()
    assert not problems
