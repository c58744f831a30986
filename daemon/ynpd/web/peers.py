"""Asks the kernel whose socket is at the other end of a loopback connection."""

import os
import socket
import sys
from pathlib import Path

_ESTABLISHED = "01"  # a closed socket no longer shows its owner, but root


def is_own(client: tuple[str, int], server: tuple[str, int]) -> bool:
    wanted = (_spelled(*client), _spelled(*server), _ESTABLISHED, str(os.geteuid()))
    with Path("/proc/net/tcp").open() as table:
        return any((*row[1:4], row[7]) == wanted for row in map(str.split, table))


def _spelled(host: str, port: int) -> str:
    return f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}"
