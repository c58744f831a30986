"""Ends TLS in front of gRPC, so that one port admits clients by certificate and by token.

grpcio either demands a certificate of every client or asks none for one. So with `ssl_client_ca`
the handshake is done here, and each connection is passed on to a private socket of the server.
"""

import asyncio
import os
import socket
import ssl
from collections import defaultdict
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import grpc

from ynp.background_loop import BackgroundLoop
from ynp.pem import load_identity
from ynpd.server.client_certificates import ClientCertificate
from ynpd.server.credentials import Credentials
from ynpd.server.gate import BROKER, Gate, Visitor
from ynpd.server.listeners import grpc_address, private_socket
from ynpd.server.rpc_server import HANDSHAKE_SECONDS, connection_limit
from ynpd.server.tcp import join, listening_socket
from ynpd.server.tls_stream import CHUNK_BYTES, TlsStream
from ynpd.sessions.errors import Reason, Refusal

_DESCRIPTORS_EACH = 3  # the client's, and both ends of the one to the server
_BACKLOG = 4096
_PAUSE_SECONDS = 0.1
# A call's thread may ask the gate who called just after the connection has ended.
_REMEMBER_SECONDS = 10.0
_LAST_WORDS_SECONDS = 0.5


class Doorway:
    """An `Entrance`. It serves from `start` until the end of its block."""

    def __init__(self, server: grpc.Server, gate: Gate, credentials: Credentials) -> None:
        self._server = server
        self._gate = gate
        self._revoked = credentials.revoked
        self._context = _context(credentials)
        self._held = ExitStack()
        self._listeners: dict[socket.socket, Path] = {}  # each with the server's socket behind it
        self._visits: dict[socket.socket, set[asyncio.Task[None]]] = defaultdict(set)
        self._accepting: list[Future[None]] = []
        self._background = BackgroundLoop("doorway")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for accepting in self._accepting:
            accepting.cancel()
        self._background.run(self._last_words())
        self._background.stop()
        self._held.close()

    def listen_on_port(self, host: str, port: int) -> bool:
        try:
            listener = listening_socket(host, port, _BACKLOG)
        except OSError:
            return False
        self._add(listener)
        return True

    def listen_on_all(self, hosts: tuple[str, ...], port: int) -> bool:
        return all(self.listen_on_port(host, port) for host in hosts)

    def listen_on_path(self, path: Path) -> None:
        self._add(socket.create_server(str(path), family=socket.AF_UNIX, backlog=_BACKLOG))

    def start(self) -> None:
        self._accepting = [self._background.start(self._accept(each)) for each in self._listeners]

    def _add(self, listener: socket.socket) -> None:
        self._held.enter_context(listener).setblocking(False)
        # One each, since the server counts its connections by listener.
        self._listeners[listener] = self._held.enter_context(private_socket(self._listen_behind))

    def _listen_behind(self, path: Path) -> None:
        # "Local" adds nothing to the bytes. It keeps the gate from taking it for the plain socket.
        local = grpc.local_server_credentials(grpc.LocalConnectionType.UDS)
        self._server.add_secure_port(grpc_address(path), local)

    async def _last_words(self) -> None:
        if remaining := set().union(*self._visits.values()):
            await asyncio.wait(remaining, timeout=_LAST_WORDS_SECONDS)

    async def _accept(self, listener: socket.socket) -> None:
        visits, limit = self._visits[listener], connection_limit(_DESCRIPTORS_EACH)
        while True:
            try:
                outside, address = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # out of descriptors, or the client has left already
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            if len(visits) < limit:
                peer = BROKER if listener.family == socket.AF_UNIX else join(*address[:2])
                visit = asyncio.create_task(self._visit(outside, peer, self._listeners[listener]))
                visits.add(visit)
                visit.add_done_callback(visits.discard)
            else:
                outside.close()
            await asyncio.sleep(0)  # accepting does not yield while clients are queued

    async def _visit(self, outside: socket.socket, peer: str, behind: Path) -> None:
        with outside, suppress(OSError):  # which takes in timeouts and the errors of TLS
            if outside.family != socket.AF_UNIX:
                outside.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            stream = TlsStream(outside, self._context)
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                try:
                    shown = await stream.shake_hands()
                except ssl.SSLCertVerificationError as error:
                    self._gate.turned_away(peer, error.verify_message)
                    await stream.see_off()
                    return
            certificate = ClientCertificate.decoded(shown, self._revoked) if shown else None
            await self._pass_on(stream, Visitor(peer, certificate), behind)

    async def _pass_on(self, stream: TlsStream, visitor: Visitor, behind: Path) -> None:
        # The kernel tells the server the name of our end, and by it the gate knows the visitor.
        name = f"ynpd-{os.urandom(16).hex()}"
        known_as = f"unix-abstract:{name}"
        with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as inside:
            inside.bind(f"\0{name}")
            inside.connect(str(behind))
            self._gate.visitors[known_as] = visitor
            try:
                await _until_one_ends(self._inward(stream, inside), self._outward(inside, stream))
            finally:
                asyncio.get_running_loop().call_later(
                    _REMEMBER_SECONDS, self._gate.visitors.pop, known_as
                )

    async def _inward(self, stream: TlsStream, inside: socket.socket) -> None:
        while data := await stream.receive():
            # If the server has closed, what it said last is still on its way out.
            with suppress(ConnectionError):
                await asyncio.get_running_loop().sock_sendall(inside, data)
            await asyncio.sleep(0)  # nor do these yield while there is more

    async def _outward(self, inside: socket.socket, stream: TlsStream) -> None:
        while data := await asyncio.get_running_loop().sock_recv(inside, CHUNK_BYTES):
            await stream.send(data)
            await asyncio.sleep(0)


async def _until_one_ends(*jobs: Coroutine[Any, Any, None]) -> None:
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _context(credentials: Credentials) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["h2"])
    try:
        load_identity(context, credentials.key, credentials.chain)
    except ssl.SSLError as error:  # it is stricter than gRPC about the issuers' keys and hashes
        raise Refusal(
            Reason.INVALID_ARGUMENT,
            f"OpenSSL, which serves ssl_client_ca, refuses ssl_certificate: {error.reason}.",
            "Use a chain signed with SHA-256, by RSA keys of 2048 bits or more, or by EC keys.",
        ) from error
    context.load_verify_locations(cadata=credentials.client_authorities)
    context.verify_mode = ssl.CERT_OPTIONAL
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # an intermediate authority will do
    # Every connection shows its certificate, once.
    context.options |= ssl.OP_NO_TICKET | ssl.OP_NO_RENEGOTIATION
    context.num_tickets = 0
    return context
