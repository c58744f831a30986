"""A local socket, each connection to which becomes a tunnel to one daemon."""

import asyncio
import os
import socket
from contextlib import suppress

from ynp.broker import wire
from ynp.broker.caller import Caller
from ynp.errors import Error


class Entrance:
    """gRPC's Python API takes no open socket. An abstract one leaves no file after a kill."""

    def __init__(self, caller: Caller, name: str) -> None:
        self.socket_name = f"ynp-{wire.new_id()}"
        self._caller, self._name = caller, name
        self._found = ""
        self._tasks: set[asyncio.Task[None]] = set()
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)

    async def open(self) -> None:
        """Raises why the daemon cannot be reached, which gRPC would hide."""
        # For the probe alone. When gRPC connects, the daemon may have been restarted.
        self._found = await self._caller.find(self._name)
        self._listener.bind(f"\0{self.socket_name}")
        self._listener.listen()
        asyncio.get_running_loop().add_reader(self._listener, self._accept)

    async def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._listener)
        self._listener.close()
        for task in self._tasks:
            task.cancel()

    def _accept(self) -> None:
        with suppress(OSError):
            connection, _ = self._listener.accept()
            # An abstract socket has no mode. The credentials begin with the pid.
            if connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED) != os.getpid():
                connection.close()
                return
            task = asyncio.create_task(self._join(connection))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _join(self, connection: socket.socket) -> None:
        found, self._found = self._found, ""
        try:
            inbox = found or await self._caller.find(self._name)
        except (Error, asyncio.CancelledError):
            connection.close()
            return
        loop = asyncio.get_running_loop()
        await loop.connect_accepted_socket(lambda: self._caller.tunnel(inbox), connection)
