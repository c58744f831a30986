"""Runs the daemon's server inside this process, on a private socket."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from ynpd.server.listeners import listen_in_private_folder
from ynpd.server.rpc_server import create_server
from ynpd.server.service import Service
from ynpd.sessions.library import Library
from ynpd.sessions.registry import Registry
from ynpd.sessions.settings import SessionSettings
from ynpd.sessions.sources import Sources


class Embedded:
    """A daemon for the length of a `with` block. It keeps nothing: download what you need.

    Entering raises `ynpd.sessions.errors.Refusal`, with a cause and a remedy, if it cannot listen.
    """

    address: str  # unix:PATH

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ynp-")))
            library = Library(folder / "snapshots")
            registry = Registry(library)
            self._sources = Sources(registry, library)
            server = create_server(Service(registry, library, self._sources, SessionSettings()))
            self.address = listen_in_private_folder(server, folder / "socket")
            server.start()
            stack.callback(registry.close, save=False)
            stack.callback(server.stop, grace=None)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def open_file(self, path: str | Path) -> str:
        """Return a source id for a snapshot file. A bad file fails the first call that reads it."""
        return self._sources.add_file(Path(path))
