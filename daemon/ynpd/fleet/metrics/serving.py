"""Serves one request on each connection, from one thread, within fixed bounds.

The servers of prometheus-client and uvicorn let a silent client hold a connection for ever.
"""

import asyncio
import logging
import re
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus

from ynp.background_loop import BackgroundLoop
from ynpd.fleet.metrics.replies import MAX_REQUEST_BYTES, Reply, failure

_log = logging.getLogger(__name__)

MAX_CONNECTIONS = 32

_DEADLINE_SECONDS = 30.0
_ACCEPT_PAUSE_SECONDS = 0.02  # bounds what a flood costs, and how soon it pushes a scrape out
# An empty line, or a first byte that begins no method, as TLS's does.
_ENOUGH = re.compile(rb"\n\r?\n|\A[^A-Z]")


class Server:
    def __init__(self, listeners: Sequence[socket.socket], reply: Callable[[bytes], Reply]) -> None:
        self._reply = reply
        self._exchanges: dict[asyncio.Task[None], socket.socket] = {}  # oldest first
        self._failed = False
        self._background = BackgroundLoop("metrics")
        self._accepting = [self._background.start(self._accept(each)) for each in listeners]

    def stop(self) -> None:
        self._background.stop()

    async def _accept(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        listener.setblocking(False)
        while True:
            with suppress(OSError):  # no descriptor is free, or the client has left
                connection, _ = await loop.sock_accept(listener)
                task = asyncio.create_task(self._exchange(connection))
                self._exchanges[task] = connection
                task.add_done_callback(lambda done: self._exchanges.pop(done).close())
                for oldest in list(self._exchanges)[:-MAX_CONNECTIONS]:
                    oldest.cancel()
            await asyncio.sleep(_ACCEPT_PAUSE_SECONDS)

    async def _exchange(self, connection: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        with suppress(OSError):  # TimeoutError is one
            async with asyncio.timeout(_DEADLINE_SECONDS):
                request = b""
                while not _ENOUGH.search(request) and len(request) <= MAX_REQUEST_BYTES:
                    if not (part := await loop.sock_recv(connection, 2 * MAX_REQUEST_BYTES)):
                        return
                    request += part
                reply = self._reply_or_failure(request)
                await loop.sock_sendall(connection, reply.head)
                await loop.sock_sendall(connection, reply.body)

    def _reply_or_failure(self, request: bytes) -> Reply:
        try:
            return self._reply(request)
        except Exception:
            if not self._failed:
                _log.exception("A scrape failed")
            self._failed = True
            return failure(HTTPStatus.INTERNAL_SERVER_ERROR, "The daemon failed. See its log.")
