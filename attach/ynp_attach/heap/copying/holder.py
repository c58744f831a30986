"""The helper process that keeps a target stopped while its memory is copied.

Its arguments are the PID, a pidfd and the longest pause; its standard input is a socket. One byte
asks for the stop, and the next for the release. Its exit frees the target, and it exits when the
socket closes or, by the kernel's hand, when the pause is over.
"""

import os
import select
import signal
import struct
import sys
import time
from enum import IntEnum
from pathlib import Path

from ynp_attach.agent.loading import seccomp
from ynp_attach.process.freeze import Frozen, Unstoppable, frozen

ANSWER = struct.Struct("q")  # 0, but the pause in nanoseconds after the release
STOP_SECONDS = 1.0

_SOCKET = 0


class Failure(IntEnum):
    """Exit statuses."""

    UNSTOPPABLE = 11
    DENIED = 12
    GONE = 13
    OVERDUE = -signal.SIGALRM


def _spare_confined(pid: int, process: Frozen) -> None:
    """A timed wait goes on through restart_syscall, for which a seccomp policy may kill."""
    statuses = (task / "status" for task in Path(f"/proc/{pid}/task").iterdir())
    if not any(map(_has_filters, statuses)):
        return
    try:
        if programs := process.filters():
            seccomp.check(programs, (seccomp.RESTART,))
            return
    except (OSError, seccomp.Lethal, seccomp.Undecided):
        pass
    process.avoid_restarts()


def _has_filters(status: Path) -> bool:
    try:
        return b"\nSeccomp:\t2" in status.read_bytes()
    except (FileNotFoundError, ProcessLookupError):
        return False


def _ask(answer: int) -> None:
    """Answer the last request and wait for the next."""
    os.write(_SOCKET, ANSWER.pack(answer))
    if not os.read(_SOCKET, 1):
        raise ConnectionError


def _hold(pid: int, pidfd: int, max_pause: float) -> None:
    _ask(0)
    exited = select.poll()
    exited.register(pidfd, select.POLLIN)
    if exited.poll(0):  # so the PID may be another's
        raise ProcessLookupError
    began = time.monotonic_ns()
    signal.setitimer(signal.ITIMER_REAL, max_pause)
    with frozen(pid, STOP_SECONDS) as process:
        _spare_confined(pid, process)
        _ask(0)
        process.check()  # the kernel may take a killed process's pages before it has died
    signal.setitimer(signal.ITIMER_REAL, 0)
    os.write(_SOCKET, ANSWER.pack(time.monotonic_ns() - began))


def main() -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # ignoring and blocking both outlast an exec
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    status = 0
    try:
        _hold(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
    except Unstoppable:
        status = Failure.UNSTOPPABLE
    except PermissionError:
        status = Failure.DENIED
    except (ProcessLookupError, FileNotFoundError, ConnectionError):
        status = Failure.GONE
    os._exit(status)  # at once, since a thread may still be held


if __name__ == "__main__":
    main()
