"""Runs the daemon's server inside this process, on a private socket."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from ynpd.server.gate import Gate
from ynpd.server.listeners import listen_in_private_folder
from ynpd.server.rpc_server import create_server
from ynpd.server.service import Service
from ynpd.sessions.host import Host
from ynpd.sessions.settings import HostSettings, SessionSettings


class Embedded:
    """A daemon for the length of a `with` block. It keeps only a given folder of `snapshots`.

    Entering raises `ynpd.sessions.errors.Refusal`, with a cause and a remedy, if it cannot listen.
    """

    address: str  # unix:PATH

    def __init__(self, snapshots: Path | None = None) -> None:
        self._snapshots = snapshots

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ynp-")))
            settings = HostSettings(dir=self._snapshots or folder / "snapshots")
            self._host = Host(settings, SessionSettings())
            server = create_server(Service(self._host), Gate())
            self.address = listen_in_private_folder(server, folder / "socket")
            server.start()
            stack.callback(self._host.close)
            stack.callback(server.stop, grace=None)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def open_file(self, path: str | Path) -> str:
        """Return a source id for a snapshot file. A bad file fails the first call that reads it."""
        return self._host.sources.add_file(Path(path))
