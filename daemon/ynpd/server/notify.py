"""Tells systemd that the daemon is ready, is alive and is stopping, as sd_notify(3) describes."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_log = logging.getLogger(__name__)

_SEND_SECONDS = 5
_PINGS_PER_PERIOD = 3

# Taken on import: restored sessions start child processes before the daemon is ready, and the
# environment cannot safely be changed once there are threads.
_ADDRESS = os.environ.pop("NOTIFY_SOCKET", "")
_WATCHDOG_USEC = os.environ.pop("WATCHDOG_USEC", "")
_WATCHDOG_PID = os.environ.pop("WATCHDOG_PID", "")


@contextmanager
def supervised(healthy: Callable[[], bool], status: str) -> Iterator[None]:
    """Be ready inside the block, and feed the watchdog whenever `healthy` says yes."""
    # A line break would begin another assignment.
    ready = f"STATUS={' '.join(status.splitlines())}"
    leaving = threading.Event()
    _send("READY=1", ready)
    if _ADDRESS and _WATCHDOG_USEC.isdecimal() and _WATCHDOG_PID in ("", str(os.getpid())):
        interval = int(_WATCHDOG_USEC) / 1e6 / _PINGS_PER_PERIOD
        # Never joined: `healthy` may be stuck on whatever the daemon is stuck on.
        threading.Thread(
            target=_feed_watchdog, args=(healthy, interval, leaving), name="watchdog", daemon=True
        ).start()
    try:
        yield
    finally:
        leaving.set()
        _send("STOPPING=1", "STATUS=Saving the sessions")


def _feed_watchdog(healthy: Callable[[], bool], interval: float, leaving: threading.Event) -> None:
    while not leaving.wait(interval):
        if healthy():
            _send("WATCHDOG=1")
        else:
            _log.warning("the health check failed; systemd will restart the daemon if this lasts")


def _send(*assignments: str) -> None:
    if not _ADDRESS:
        return
    address = f"\0{_ADDRESS[1:]}" if _ADDRESS.startswith("@") else _ADDRESS
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.settimeout(_SEND_SECONDS)
            manager.sendto("\n".join(assignments).encode(errors="replace"), address)
    except OSError as error:
        _log.warning("cannot send %s to systemd at %s: %s", assignments[0], _ADDRESS, error)
