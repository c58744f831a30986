"""Finds the daemon's address, and opens a channel to it."""

import os
import re
import socket
from pathlib import Path
from urllib.parse import quote

import grpc

from ynp.broker.urls import is_brokered
from ynp.errors import InvalidArgument, Unavailable

SERVICE_SOCKET = Path("/run/ynpd/ynpd.sock")
_CONNECT_SECONDS = 5
# Despite its name, this is how long one attempt to connect may take.
_PATIENCE = ("grpc.min_reconnect_backoff_ms", _CONNECT_SECONDS * 1000)
_HOST_AND_PORT = re.compile(r"(?:\[([^\[\]/\s]+)\]|([^\[\]/\s:]+)):([0-9]{1,5})")


def default_address() -> str | None:
    """$YNP_ADDRESS, or else the first of the service's and the user's daemon that admits us."""
    if address := os.environ.get("YNP_ADDRESS", "").strip():
        return address
    for path in SERVICE_SOCKET, Path.home() / ".ynp" / "ynpd.sock":
        address = f"unix:{path}"
        try:
            listener_pid(address)
        except Unavailable:
            continue
        return address
    return None


def open_channel(
    address: str,
    token: str | None = None,
    ca: str | os.PathLike[str] | None = None,
    certificate: str | os.PathLike[str] | None = None,
    key: str | os.PathLike[str] | None = None,
) -> grpc.Channel:
    """gRPC hides why a connection failed, so a plain one is tried first."""
    if path := _socket_path(address):
        listener_pid(address)
        options = [("grpc.default_authority", "localhost"), _PATIENCE]
        return grpc.insecure_channel(f"unix:{quote(os.fsencode(path))}", options)
    from ynp import tls  # here, to keep it out of every local command's start

    token = token or os.environ.get("YNP_TOKEN", "")
    if is_brokered(address):
        from ynp.broker import channel

        return channel.open_channel(address, tls.Trust.read(ca, certificate, key), token)
    host, port = _host_and_port(address)
    trust = tls.Trust.read(ca, certificate, key)
    reached, trust = tls.probe(host, port, trust, _CONNECT_SECONDS)
    credentials = tls.credentials(trust, token)
    # gRPC would look the name up in its own way, and might go through a proxy.
    return grpc.secure_channel(
        f"ipv6:[{quote(reached, ':')}]:{port}" if ":" in reached else f"ipv4:{reached}:{port}",
        credentials,
        [("grpc.ssl_target_name_override", host), ("grpc.enable_http_proxy", 0), _PATIENCE],
    )


def listener_pid(address: str) -> int:
    """The process that listens at the address; 0 if it is outside our PID namespace."""
    path = _socket_path(address)
    if not path:
        raise InvalidArgument(
            f"The daemon at {address} may be on another host, where it cannot see what runs here.",
            "Connect to a daemon's Unix socket, or use the address 'embedded'.",
        )
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(_CONNECT_SECONDS)
        try:
            probe.connect(path)
        except PermissionError as error:
            raise Unavailable(
                f"You may not use the daemon's socket {path}.",
                "Join the group that owns the socket, or run as the daemon's user.",
            ) from error
        except OSError as error:
            raise Unavailable(
                f"No daemon listens at {address}: {error.strerror or error}.",
                "Start ynpd, or correct the address.",
            ) from error
        pid: int = probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)
        return pid


def _socket_path(address: str) -> str | None:
    scheme, _, path = address.partition(":")
    if scheme.lower() == "unix" and path:
        return str(Path(path.removeprefix("//")).expanduser())
    return None


def _host_and_port(address: str) -> tuple[str, int]:
    if address.lower() == "embedded":
        raise InvalidArgument(
            "The address 'embedded' serves only the one-shot commands of ynp.",
            "Start ynpd and connect to it, as unix:PATH or HOST:PORT.",
        )
    match = _HOST_AND_PORT.fullmatch(address.strip())
    if not match or not 0 < int(match[3]) < 1 << 16:
        raise InvalidArgument(
            f"Cannot connect to '{address}': this is not an address.",
            "Write unix:PATH, HOST:PORT or nats://HOST:PORT/NAME, with an IPv6 address in "
            "brackets: [::1]:10001.",
        )
    return (match[1] or match[2]).removesuffix("."), int(match[3])
