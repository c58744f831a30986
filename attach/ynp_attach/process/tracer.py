"""The helper process that stops one of a target's threads at a time, through ptrace.

It is run as a script, with the target's PID as its argument and a socket as standard input. A
request is a thread id to stop, answered with an errno, or 0 to let the thread go.

A tracer's exit frees its tracee whatever state that is in, so the work is done in a child that
exits at any doubt and is replaced. The target is never sent a signal, and never loses one.
"""

import ctypes
import errno
import os
import select
import signal
import struct
import sys
import time
from collections.abc import Callable

MESSAGE = struct.Struct("i")
STOP_DEADLINE = 0.05  # seconds; a thread in uninterruptible sleep does not stop until it wakes
HOLD_DEADLINE = 1.0

_SYS_PTRACE, _SYS_TGKILL = 101, 234
_DETACH, _SEIZE, _INTERRUPT = 17, 0x4206, 0x4207
_ALL_THREADS = 0x40000000  # __WALL
_DONE, _REPLACE_ME = 0, 255
_SOCKET = 0

_syscall = ctypes.CDLL(None, use_errno=True).syscall
_syscall.argtypes = [ctypes.c_long] * 5


def _call(number: int, first: int, second: int, third: int = 0, fourth: int = 0) -> int:
    """Return the call's errno, or 0."""
    return ctypes.get_errno() if _syscall(number, first, second, third, fourth) < 0 else 0


def _await_stop(tid: int) -> int | None:
    """Return the signal that the thread was about to get, or 0. None if it did not stop."""
    # WNOWAIT leaves that signal in place, so the thread gets it even if we are killed now.
    flags = os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT | _ALL_THREADS
    deadline = time.monotonic() + STOP_DEADLINE
    try:
        while not (report := os.waitid(os.P_PID, tid, flags)):
            if not signal.sigtimedwait([signal.SIGCHLD], max(deadline - time.monotonic(), 0)):
                return None
    except ChildProcessError:  # it called exec, and took the main thread's id
        return None
    if report.si_code != os.CLD_TRAPPED:
        return None
    is_event = report.si_status >> 8
    return 0 if is_event else report.si_status


def _answer(error: int) -> None:
    os.write(_SOCKET, MESSAGE.pack(error))


def _hold(pid: int, tid: int) -> bool:
    """Stop a thread until told to let go. Return False if only our exit can free it."""
    is_theirs = _call(_SYS_TGKILL, pid, tid) != errno.ESRCH  # signal 0 only checks
    if error := _call(_SYS_PTRACE, _SEIZE, tid) if is_theirs else errno.ESRCH:
        _answer(errno.ESRCH if _is_exiting(tid) else error)
        return True
    _call(_SYS_PTRACE, _INTERRUPT, tid)
    pending_signal = _await_stop(tid)
    if pending_signal is None:
        _answer(errno.ETIMEDOUT)
        return False
    _answer(0)
    select.select([_SOCKET], [], [], HOLD_DEADLINE)
    return not _call(_SYS_PTRACE, _DETACH, tid, 0, pending_signal)


def _is_exiting(tid: int) -> bool:
    """Seizing a thread that is on its way out fails as if it were forbidden."""
    try:
        os.readlink(f"/proc/{tid}/exe")  # noqa: PTH115  (pathlib would slow the start)
    except OSError as error:
        return error.errno != errno.EACCES
    return False


def _probe(pid: int) -> int:
    """Return the errno of seizing the process, which does not stop it.

    One under a job stop is left alone. The kernel wakes such a thread to hand it to a tracer, and
    again to hand it back, and until it gets a CPU it reads as running.
    """
    with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123  (as above)
        is_stopped = stat.read().rpartition(b")")[2].startswith(b" T")
    return 0 if is_stopped or _is_exiting(pid) else _call(_SYS_PTRACE, _SEIZE, pid)


def _serve(pid: int) -> int:
    while request := os.read(_SOCKET, MESSAGE.size):
        (tid,) = MESSAGE.unpack(request)
        if tid and not _hold(pid, tid):
            return _REPLACE_ME
    return _DONE


def _in_child(work: Callable[[], int]) -> int:
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        os._exit(work())
    finally:
        os._exit(_DONE)


def main(pid: int) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if ignored, it stays so across exec
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    _answer(_in_child(lambda: _probe(pid)))  # whether we may trace at all
    while _in_child(lambda: _serve(pid)) == _REPLACE_ME:
        pass


if __name__ == "__main__":
    main(int(sys.argv[1]))
