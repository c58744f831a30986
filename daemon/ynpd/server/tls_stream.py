"""The server's end of one TLS connection, on an event loop.

asyncio's own hangs up on a failed handshake without sending the alert that tells the client why.
"""

import asyncio
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

CHUNK_BYTES = 64 << 10
# As long as the server waits before it pings a silent client.
_SEND_SECONDS = 600


class TlsStream:
    """After the handshake one task may receive while another sends. It holds a chunk each way."""

    def __init__(self, connection: socket.socket, context: ssl.SSLContext) -> None:
        self._connection = connection
        self._loop = asyncio.get_running_loop()
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    async def shake_hands(self) -> Mapping[str, Any] | None:
        """Return the client's certificate, verified, if it showed one."""
        while True:
            try:
                self._tls.do_handshake()
            except ssl.SSLWantReadError:
                await self._flush()
                await self._fill()
            else:
                await self._flush()
                return self._tls.getpeercert()

    async def see_off(self) -> None:
        """Send the alert, and let the client close first: a reset could overtake it."""
        await self._flush()
        self._connection.shutdown(socket.SHUT_WR)
        while await self._loop.sock_recv(self._connection, CHUNK_BYTES):
            await asyncio.sleep(0)

    async def receive(self) -> bytes:
        while True:
            with suppress(ssl.SSLWantReadError):
                return self._tls.read(CHUNK_BYTES)
            await self._fill()

    async def send(self, data: bytes) -> None:
        self._tls.write(data)
        await self._flush()

    async def _fill(self) -> None:
        await asyncio.sleep(0)  # or a client that never pauses would have the loop to itself
        if data := await self._loop.sock_recv(self._connection, CHUNK_BYTES):
            self._incoming.write(data)
        else:
            self._incoming.write_eof()

    async def _flush(self) -> None:
        if data := self._outgoing.read():
            async with asyncio.timeout(_SEND_SECONDS):
                await self._loop.sock_sendall(self._connection, data)
