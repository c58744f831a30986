"""Stops every thread of a process for a moment, and writes to it. Only helpers do this.

No signal is sent or taken, and a tracer's exit frees its tracees, so it may die at any point.
"""

import contextlib
import ctypes
import errno
import itertools
import os
import signal
import struct
import time
from collections.abc import Iterator
from pathlib import Path

from ynp_attach.process.procfs import read_stat

_STOP_SECONDS = 0.1
_SYS_PTRACE, _SYS_PROCESS_VM_WRITEV = 101, 311
_POKETEXT, _POKEUSER, _GETREGS, _DETACH, _SEIZE, _INTERRUPT = 4, 6, 12, 17, 0x4206, 0x4207
_GET_FILTER, _MAX_FILTER_BYTES = 0x420C, 4096 * 8
_ALL_THREADS = 0x40000000  # __WALL
_REGISTERS, _RAX, _RDI, _ORIG_RAX = 27, 10, 14, 15  # words of user_regs_struct
_RESTART_BLOCK = -516
_INTERRUPTED = (-errno.EINTR, -512, _RESTART_BLOCK)  # with ERESTARTSYS

_syscall = ctypes.CDLL(None, use_errno=True).syscall
_syscall.argtypes = [ctypes.c_long] * 7


class Unstoppable(Exception):
    """Some thread did not stop. Only our exit can free it."""


class Frozen:
    """A process none of whose threads runs."""

    def __init__(self, pid: int, signals: dict[int, int]) -> None:
        self._pid = pid
        self._signals = signals
        self.tid = next(iter(signals))

    def check(self) -> None:
        """Raise ProcessLookupError if it has been killed, even if it has yet to die."""
        _registers(self.tid)

    def write(self, address: int, data: bytes) -> None:
        """Write to writable memory. Within a page, that happens wholly or not at all."""
        source = ctypes.create_string_buffer(data)
        spans = (ctypes.c_size_t * 4)(ctypes.addressof(source), len(data), address, len(data))
        ours = ctypes.addressof(spans)
        if _call(_SYS_PROCESS_VM_WRITEV, self.tid, ours, 1, ours + 16, 1) != len(data):
            raise OSError(errno.EFAULT, os.strerror(errno.EFAULT))

    def write_code(self, address: int, code: bytes) -> None:
        """The process gets its own copy of the page. The file does not change."""
        for index, (word,) in enumerate(struct.iter_unpack("q", code)):
            _call(_SYS_PTRACE, _POKETEXT, self.tid, address + 8 * index, word)

    def end_wait(self, number: int, first: int, result: int) -> None:
        """Have the main thread's system call return `result`, if it is still the one named."""
        if self._signals.get(self._pid) != 0:
            return
        registers = _registers(self._pid)
        same = (registers[_ORIG_RAX], registers[_RDI]) == (number, first)
        if same and registers[_RAX] in _INTERRUPTED:
            _call(_SYS_PTRACE, _POKEUSER, self._pid, 8 * _RAX, result)

    def filters(self) -> set[bytes]:
        """The seccomp filters of all threads. Reading them takes CAP_SYS_ADMIN."""
        found, program = set(), ctypes.create_string_buffer(_MAX_FILTER_BYTES)
        for tid in self._signals:
            try:
                for index in itertools.count():
                    length = _call(_SYS_PTRACE, _GET_FILTER, tid, index, ctypes.addressof(program))
                    found.add(program.raw[: 8 * length])
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.EINVAL):  # no more, or none at all
                    raise
        return found

    def avoid_restarts(self) -> None:
        """Have the waits that would go on through restart_syscall return EINTR instead."""
        for tid in self._signals:
            registers = _registers(tid)
            if registers[_ORIG_RAX] >= 0 and registers[_RAX] == _RESTART_BLOCK:
                _call(_SYS_PTRACE, _POKEUSER, tid, 8 * _RAX, -errno.EINTR)


def _registers(tid: int) -> list[int]:
    registers = (ctypes.c_long * _REGISTERS)()
    _call(_SYS_PTRACE, _GETREGS, tid, 0, ctypes.addressof(registers))
    return list(registers)


@contextlib.contextmanager
def frozen(pid: int, patience: float | None = None) -> Iterator[Frozen]:
    """Raise Unstoppable unless all threads stop within `patience` seconds."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if ignored, it stays so across exec
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    signals: dict[int, int] = {}  # by stopped thread: what it was about to get, or 0
    try:
        _stop_all(pid, signals, patience or _STOP_SECONDS)
        yield Frozen(pid, signals)
    finally:
        for tid, pending in signals.items():
            with contextlib.suppress(OSError):
                _call(_SYS_PTRACE, _DETACH, tid, 0, pending)


def _stop_all(pid: int, signals: dict[int, int], patience: float) -> None:
    tasks = Path(f"/proc/{pid}/task")
    seen: set[int] = set()
    deadline = 0.0
    # A listing may skip a thread while another exits, so the kernel's count has the last word.
    while (new := {int(task.name) for task in tasks.iterdir()} - seen) or (
        read_stat(tasks.parent).threads != sum((tasks / str(tid)).exists() for tid in seen)
    ):
        seen |= new
        seized = [tid for tid in sorted(new) if _seize(tasks, tid)]  # which stops nothing yet
        deadline = deadline or time.monotonic() + patience
        for tid in seized:
            with contextlib.suppress(ProcessLookupError):
                _call(_SYS_PTRACE, _INTERRUPT, tid)
        for tid in seized:
            if (pending := _await_stop(tid, deadline)) is not None:
                signals[tid] = pending
        if time.monotonic() > deadline:
            raise Unstoppable
    if not signals:
        raise ProcessLookupError


def _seize(tasks: Path, tid: int) -> bool:
    """Return False for a thread that has ended, or will run no more of the program."""
    try:
        _call(_SYS_PTRACE, _SEIZE, tid)
    except OSError:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if not read_stat(tasks / str(tid)).exiting:
                raise
        return False
    return True


def _await_stop(tid: int, deadline: float) -> int | None:
    """Return the signal that the thread was about to get, or 0. None if it has ended."""
    # WNOWAIT leaves that signal in place, so the thread gets it even if we are killed now.
    flags = os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT | _ALL_THREADS
    try:
        while not (report := os.waitid(os.P_PID, tid, flags)):
            if not signal.sigtimedwait([signal.SIGCHLD], max(deadline - time.monotonic(), 0)):
                raise Unstoppable
    except ChildProcessError:  # it called exec, and took the main thread's id
        raise Unstoppable from None
    if report.si_code != os.CLD_TRAPPED:
        return None
    is_event = report.si_status >> 8
    return 0 if is_event else report.si_status


def _call(number: int, *arguments: int) -> int:
    result: int = _syscall(number, *arguments, *[0] * (6 - len(arguments)))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
