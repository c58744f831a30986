"""The way in for clients that must say who they are: over TCP, or through a broker."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

import grpc

from ynpd.server.credentials import Credentials
from ynpd.server.gate import Gate
from ynpd.server.listeners import grpc_address
from ynpd.server.tcp import Ports, join


class Entrance(Ports, Protocol):
    def listen_on_path(self, path: Path) -> None: ...

    def start(self) -> None: ...


@contextmanager
def open_entrance(server: grpc.Server, gate: Gate, credentials: Credentials) -> Iterator[Entrance]:
    if credentials.client_authorities:
        from ynpd.server.doorway import Doorway  # here, since it loads OpenSSL

        with Doorway(server, gate, credentials) as doorway:
            yield doorway
    else:
        yield _Direct(server, credentials)


class _Direct:
    """gRPC's own TLS, which asks no client for a certificate."""

    def __init__(self, server: grpc.Server, credentials: Credentials) -> None:
        self._server = server
        self._credentials = grpc.ssl_server_credentials([(credentials.key, credentials.chain)])

    def listen_on_port(self, host: str, port: int) -> bool:
        try:
            self._server.add_secure_port(quote(join(host, port), "[]:"), self._credentials)
        except RuntimeError:
            return False
        return True

    def listen_on_all(self, hosts: tuple[str, ...], port: int) -> bool:
        return self.listen_on_port(hosts[0], port)  # gRPC takes either wildcard for both

    def listen_on_path(self, path: Path) -> None:
        self._server.add_secure_port(grpc_address(path), self._credentials)

    def start(self) -> None:
        """The server's own start does it."""
