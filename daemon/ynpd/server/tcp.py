"""Binds the server to one TCP port on each address that `listen` means."""

import errno
import socket
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import quote

import grpc

from ynpd.sessions.errors import Reason, Refusal

# Port 0 asks the kernel for one that is free on the first address; it may be taken on the second.
_ANY = (0,) * 8
_DEFAULT_PORTS = (*range(10001, 10011), *_ANY)
_LOOPBACK = ("127.0.0.1", "::1")
_WILDCARD = ("0.0.0.0", "::")


@dataclass(frozen=True, slots=True)
class Bound:
    addresses: tuple[str, ...]  # IP:PORT, one for each socket
    local: str  # HOST:PORT for a client on this host


def means_all(listen: str) -> bool:
    """gRPC takes either wildcard address for both."""
    return listen == "all" or (listen != "localhost" and ip_address(listen).is_unspecified)


def listen_on_tcp(
    server: grpc.Server, listen: str, ports: range | None, credentials: grpc.ServerCredentials
) -> Bound:
    """Take the first of the ports that is free on all of the addresses."""
    everywhere = means_all(listen)
    named = not everywhere and listen != "localhost"
    hosts = (listen,) if named else _without_missing_ipv6(_WILDCARD if everywhere else _LOOPBACK)
    candidates: Iterable[int] = _DEFAULT_PORTS if ports is None else ports
    problem = "gRPC cannot listen there"
    for candidate in _ANY if ports == range(1) else candidates:
        try:
            port = _free_port(hosts, candidate)
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                cause = f"Cannot listen on {listen}: {error.strerror}."
                remedy = "Name an address of this host with listen=, or use listen=none."
                raise Refusal(Reason.INVALID_ARGUMENT, cause, remedy) from error
            problem = str(error.strerror)
            continue
        first, *others = (_join(host, port) for host in hosts)
        # Another daemon may have been quicker. All bind in this order, so only the first can fail.
        if not _bind(server, first, credentials):
            continue
        if everywhere or all(_bind(server, address, credentials) for address in others):
            return Bound((first, *others), first if named else f"localhost:{port}")
        problem = f"Another program took {others[0]} just now"
        break  # gRPC cannot give a port back
    cause = f"Cannot listen on {_spell(ports)} of {listen}: {problem}."
    raise Refusal(Reason.WRONG_STATE, cause, "Choose other ports with port=, or use listen=none.")


def _without_missing_ipv6(hosts: tuple[str, str]) -> tuple[str, ...]:
    try:
        _free_port(["::1"], 0)  # gRPC's own test for IPv6
    except OSError:
        return hosts[:1]
    return hosts


def _free_port(hosts: Sequence[str], port: int) -> int:
    """gRPC does not say why it cannot bind, and keeps what it has bound, so this goes first."""
    with ExitStack() as held:
        for host in hosts:
            family, *_, address = socket.getaddrinfo(host, port, flags=socket.AI_NUMERICHOST)[0]
            trial = held.enter_context(socket.socket(family))
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            if host == "::":
                trial.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
            trial.bind(address)
            port = trial.getsockname()[1]
    return port


def _bind(server: grpc.Server, address: str, credentials: grpc.ServerCredentials) -> bool:
    try:
        server.add_secure_port(quote(address, "[]:"), credentials)
    except RuntimeError:
        return False
    return True


def _join(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _spell(ports: range | None) -> str:
    if ports is None or ports == range(1):
        return "any port"
    return f"port {ports[0]}" if len(ports) == 1 else f"ports {ports[0]} to {ports[-1]}"
