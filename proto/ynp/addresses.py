"""Finds the daemon's address, and opens a channel to it."""

import os
import socket
from pathlib import Path
from urllib.parse import quote

import grpc

from ynp.errors import InvalidArgument, Unavailable

SERVICE_SOCKET = Path("/run/ynpd/ynpd.sock")
_CONNECT_SECONDS = 5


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


def open_channel(address: str) -> grpc.Channel:
    """gRPC hides why a connection failed, so a plain one is tried first."""
    listener_pid(address)
    return grpc.insecure_channel(
        f"unix:{quote(os.fsencode(_socket_path(address)))}",
        options=[
            ("grpc.default_authority", "localhost"),
            # Despite its name, this is how long one attempt to connect may take.
            ("grpc.min_reconnect_backoff_ms", _CONNECT_SECONDS * 1000),
        ],
    )


def listener_pid(address: str) -> int:
    """The process that listens at the address; 0 if it is outside our PID namespace."""
    path = _socket_path(address)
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


def _socket_path(address: str) -> str:
    scheme, _, path = address.partition(":")
    if scheme.lower() == "unix" and path:
        return str(Path(path.removeprefix("//")).expanduser())
    if address.lower() == "embedded":
        raise InvalidArgument(
            "The address 'embedded' serves only the one-shot commands of ynp.",
            "Start ynpd and connect to its socket, as unix:PATH.",
        )
    raise InvalidArgument(
        f"Cannot connect to '{address}': this version reaches a daemon by its Unix socket only.",
        "Give the address as unix:PATH.",
    )
