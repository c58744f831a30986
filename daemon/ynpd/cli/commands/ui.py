"""`ynp ui`: serves the web page, for a daemon or for files."""

import json
import os
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import ynp
from ynpd.cli import formats, terminal
from ynpd.cli.context import daemon_address, embedded, has_heap, wants_json
from ynpd.cli.interrupts import Interrupts

if TYPE_CHECKING:
    from ynpd.server.embedded import Embedded
    from ynpd.web.app import File, Site


def ui(
    context: typer.Context,
    files: Annotated[
        list[str] | None, typer.Argument(metavar="[FILE]...", help="Snapshots (.ynp) to show.")
    ] = None,
    port: Annotated[
        str | None,
        typer.Option("--port", metavar="PORT", help="The port on 127.0.0.1. Default: a free one."),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's URL.")
    ] = False,
) -> None:
    """Attach, record and look at profiles in a web browser."""
    from ynpd.web.guard import Keys
    from ynpd.web.serving import HOST, listen, serving

    with ExitStack() as stack:
        listener = stack.enter_context(listen(_port(port)))
        site, keys = open_site(daemon_address(context), files or [], stack), Keys()
        interrupts = Interrupts()
        server = stack.enter_context(serving(listener, site, keys))
        origin = f"http://{HOST}:{listener.getsockname()[1]}"
        url = f"{origin}/{keys.token}/"
        terminal.say(json.dumps({"url": url}) if wants_json(context) else url)
        terminal.progress("Keep this URL to yourself. Ctrl-C stops serving it.")
        if site.folder:
            terminal.note(
                f"With no daemon, sessions end with this command. Snapshots stay in {site.folder}."
            )
        if not no_browser:
            _open_browser(f"{origin}/{keys.ticket}")
        interrupts.until(lambda: not server.is_alive())
        if not interrupts.received:
            raise ynp.Error("The web server has stopped.", "This is a bug. Please report it.")


def _port(text: str | None) -> int:
    if text is not None and not (text.isdecimal() and len(text) < 6 and int(text) < 1 << 16):
        raise ynp.InvalidArgument(f"'{text}' is not a port.", "Give a number up to 65535.")
    return int(text or 0)


def open_site(address: str | None, names: list[str], stack: ExitStack) -> "Site":
    """The daemon at the address, or an embedded one, and the files, until `stack` is closed."""
    from ynpd.web.app import Site
    from ynpd.web.relay import Relay

    folder = None if address else _own_folder()
    addresses = {"daemon": address} if address else {}
    files, add_file = [], None
    if names or not address:
        own = stack.enter_context(embedded(folder))
        if folder:
            stack.callback(_save_sessions, own.address, folder)
        addresses = dict.fromkeys(("daemon", "files"), own.address) | addresses
        files = [_opened(own, name) for name in dict.fromkeys(names)]
        add_file = own.open_file
    places = {place: stack.enter_context(closing(Relay(at))) for place, at in addresses.items()}
    extensions = {format: each[0] for format, each in formats.EXTENSIONS.items()}
    return Site(places, address, str(folder) if folder else None, files, extensions, add_file)


def _own_folder() -> Path:
    """Where the user's own daemon keeps snapshots, so that it will show these too."""
    state = Path.home() / ".ynp"
    with suppress(OSError):  # files can be shown all the same, and a capture says what is wrong
        state.mkdir(mode=0o700, exist_ok=True)
    return state / "snapshots"


def _save_sessions(address: str, folder: Path) -> None:
    """Detach as the user would, which saves whatever was profiled."""
    failure = None
    with ynp.connect(address) as client:
        sessions = client.sessions()
        # Detaching again gives the snapshot of the first time.
        earlier = {each.id for each in client.snapshots()} if sessions else set()
        for session in sessions:
            try:
                if (snapshot := session.detach()) and snapshot.id not in earlier:
                    terminal.note(f"Saved {folder / snapshot.info.name}.")
            except ynp.NotFound:
                continue  # it went with its parent
            except ynp.Error as error:
                failure = error
                terminal.note(f"The profile of {session.info.app_name} is lost.")
    if failure:
        raise ynp.StorageError(failure.cause, "Free some space or fix the folder.")


def _opened(daemon: "Embedded", name: str) -> "File":
    from ynpd.profile.archive import read_manifest
    from ynpd.web.app import File

    path = Path(name).absolute()
    with suppress(OSError):  # reading says what is wrong
        if path.is_fifo():
            raise ynp.InvalidArgument(
                f"{path} is a pipe, and each view reads the snapshot again.", "Save it as a file."
            )
    source = daemon.open_file(path)
    heap = has_heap(path)
    with ynp.connect(daemon.address) as client:  # a bad file is reported now
        if heap:
            client.source(source).dominators(limit=1)
        else:
            client.source(source).telemetry(limit=2)
    manifest = read_manifest(path)
    hosts = sorted({process.host for process in manifest.processes}) if manifest.hosts else ()
    return File(path.name, str(path), source, heap, tuple(hosts))


def _open_browser(url: str) -> None:
    import subprocess

    # Without a display, `webbrowser` would choose a text browser, which cannot show the page.
    if any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        # In a session of its own, so that Ctrl-C does not close the user's other tabs.
        subprocess.Popen(
            [sys.executable, "-I", "-m", "webbrowser", "-t", url],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
