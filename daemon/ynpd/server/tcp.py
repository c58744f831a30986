"""Binds the server to one TCP port on each address that `listen` means."""

import socket
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any, Protocol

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


class Ports(Protocol):
    """Each returns whether it could."""

    def listen_on_port(self, host: str, port: int) -> bool: ...

    def listen_on_all(self, hosts: tuple[str, ...], port: int) -> bool: ...


def means_all(listen: str) -> bool:
    """gRPC takes either wildcard address for both."""
    return listen == "all" or (listen != "localhost" and ip_address(listen).is_unspecified)


def local_addresses(listen: str) -> tuple[str, ...]:
    """The IP addresses that `listen` means on this host."""
    if listen == "localhost" or means_all(listen):
        hosts: tuple[str, ...] = _LOOPBACK if listen == "localhost" else _WILDCARD
        try:
            _free_port(["::1"], 0)  # gRPC's own test for IPv6
        except OSError:
            hosts = hosts[:1]
    else:
        hosts = (listen,)
    try:
        _free_port(hosts[:1], 0)
    except OSError as error:
        cause = f"Cannot listen on {listen}: {error.strerror}."
        remedy = "Name an address of this host with listen=, or use listen=none."
        raise Refusal(Reason.INVALID_ARGUMENT, cause, remedy) from error
    return hosts


def listen_on_tcp(entrance: Ports, hosts: tuple[str, ...], ports: range | None) -> Bound:
    """Take the first of the ports that is free on all of the addresses."""
    wildcard = hosts[0] in _WILDCARD
    problem = "gRPC cannot listen there"
    for candidate in _DEFAULT_PORTS if ports is None else _ANY if ports == range(1) else ports:
        try:
            port = _free_port(hosts, candidate)
        except OSError as error:
            problem = str(error.strerror)
            continue
        first, *others = (join(host, port) for host in hosts)
        # Another daemon may have been quicker. All bind in this order, so it shows at the first.
        if not (
            entrance.listen_on_all(hosts, port)
            if wildcard
            else entrance.listen_on_port(hosts[0], port)
        ):
            continue
        if wildcard or all(entrance.listen_on_port(host, port) for host in hosts[1:]):
            by_name = wildcard or len(hosts) > 1
            return Bound((first, *others), f"localhost:{port}" if by_name else first)
        problem = f"Another program took {others[0]} just now"
        break  # gRPC cannot give a port back
    cause = f"Cannot listen on {_spell(ports)} of {' and '.join(hosts)}: {problem}."
    raise Refusal(Reason.WRONG_STATE, cause, "Choose other ports with port=, or use listen=none.")


def _free_port(hosts: Sequence[str], port: int) -> int:
    """gRPC does not say why it cannot bind, and keeps what it has bound, so this goes first."""
    with ExitStack() as held:
        for host in hosts:
            family, address = _socket_address(host, port)
            trial = held.enter_context(socket.socket(family))
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            if host == "::":
                trial.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
            trial.bind(address)
            port = trial.getsockname()[1]
    return port


def listening_socket(host: str, port: int, backlog: int | None = None) -> socket.socket:
    family, address = _socket_address(host, port)
    return socket.create_server(address, family=family, backlog=backlog)


def _socket_address(host: str, port: int) -> tuple[socket.AddressFamily, tuple[Any, ...]]:
    """An IPv6 address may name its interface, which bind() takes as a number."""
    family, *_, address = socket.getaddrinfo(host, port, flags=socket.AI_NUMERICHOST)[0]
    return family, address


def join(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _spell(ports: range | None) -> str:
    if ports is None or ports == range(1):
        return "any port"
    return f"port {ports[0]}" if len(ports) == 1 else f"ports {ports[0]} to {ports[-1]}"
