"""The helper process that keeps a target stopped while its memory is copied.

Its arguments are the PID, a pidfd and the longest pause; its standard input is a socket. One byte
asks for the stop, and the next for the release. Its exit frees the target, and it exits when the
socket closes or, by the kernel's hand, when the pause is over.
"""

import ctypes
import math
import os
import select
import signal
import struct
import sys
import time
from enum import IntEnum

from ynp_attach.agent.loading import seccomp
from ynp_attach.process.freeze import Frozen, Unstoppable, frozen

ANSWER = struct.Struct("q")  # 0, but the pause in nanoseconds after the release
STOP_SECONDS = 1.0

_SOCKET = 0
_SYS_TIMER_CREATE, _SYS_TIMER_SETTIME = 222, 223


class Failure(IntEnum):
    """Exit statuses."""

    UNSTOPPABLE = 11
    DENIED = 12
    GONE = 13
    NO_TIMER = 14


def _spare_confined(process: Frozen) -> None:
    """A timed wait goes on through restart_syscall, for which a seccomp policy may kill."""
    try:
        if programs := process.filters():
            seccomp.check(programs, (seccomp.RESTART,))
            return
    except (OSError, seccomp.Lethal, seccomp.Undecided):
        pass
    process.avoid_restarts()


def _die_in(seconds: float) -> None:
    """SIGKILL, unlike the signal of an alarm, also ends a process that is itself stopped."""
    syscall, timer = ctypes.CDLL(None, use_errno=True).syscall, ctypes.c_int()
    event = struct.pack("qi52x", 0, signal.SIGKILL)  # struct sigevent
    setting = struct.pack("16xqq", *divmod(math.ceil(seconds * 1e9), 10**9))  # struct itimerspec
    if syscall(_SYS_TIMER_CREATE, time.CLOCK_MONOTONIC, event, ctypes.byref(timer)) or syscall(
        _SYS_TIMER_SETTIME, timer, 0, setting, None
    ):
        os._exit(Failure.NO_TIMER)


def _ask(answer: int) -> None:
    """Answer the last request and wait for the next."""
    os.write(_SOCKET, ANSWER.pack(answer))
    if not os.read(_SOCKET, 1):
        raise ConnectionError


def _hold(pid: int, pidfd: int, max_pause: float) -> None:
    confined = seccomp.FILTERED in seccomp.modes(pid).values()
    _ask(0)
    exited = select.poll()
    exited.register(pidfd, select.POLLIN)
    if exited.poll(0):  # so the PID may be another's
        raise ProcessLookupError
    began = time.monotonic_ns()
    _die_in(max_pause)
    with frozen(pid, STOP_SECONDS) as process:
        if confined:
            _spare_confined(process)
        _ask(0)
        process.check()  # the kernel may take a killed process's pages before it has died
    os.write(_SOCKET, ANSWER.pack(time.monotonic_ns() - began))


def main() -> None:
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
