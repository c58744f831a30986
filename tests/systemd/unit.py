"""Reads the unit file, and stands in for the socket on which systemd hears from a service."""

import socket
from contextlib import contextmanager
from pathlib import Path

UNIT = Path(__file__).parents[2] / "systemd" / "ynpd.service"


def setting(name):
    (value,) = (
        line.partition("=")[2]
        for line in UNIT.read_text().splitlines()
        if line.startswith(f"{name}=")
    )
    return value


@contextmanager
def notify_socket(address):
    """Give a function that waits for the next message and returns its assignments."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{address[1:]}" if address.startswith("@") else address)
        manager.settimeout(30)
        yield lambda: dict(line.split("=", 1) for line in manager.recv(4096).decode().split("\n"))
