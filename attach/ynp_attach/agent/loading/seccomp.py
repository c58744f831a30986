"""Tells whether a seccomp filter could kill a process for one of the agent's system calls."""

import operator
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ynp_attach.process.procfs import read_page

STRICT, FILTERED = 1, 2

_INSTRUCTION = struct.Struct("<HBBI")  # struct sock_filter
_X86_64 = 0xC000003E
_DATA_BYTES, _SCRATCH_WORDS, _WORD = 64, 16, 0xFFFFFFFF
_MAX_STATES = 20_000
_THREAD_FLAGS = 0x3D0F00  # glibc's; musl adds CLONE_DETACHED
_PR_SET_NAME = 15

# The upper half of a filter's result. Without a tracer, TRACE is an error too.
_ERRNO, _NOTIFY, _TRACE, _LOG, _ALLOW = 0x0005, 0x7FC0, 0x7FF0, 0x7FFC, 0x7FFF

_LD, _LDX, _ST, _STX, _ALU, _JMP, _RET, _MISC = range(8)
_IMMEDIATE, _ABSOLUTE, _SCRATCH, _LENGTH = 0x00, 0x20, 0x60, 0x80
_FROM_X, _RETURN_A, _NEGATE, _X_TO_A = 0x08, 0x10, 0x80, 0x80
_SUMS: dict[int, Callable[[int, int], int]] = {
    0x00: operator.add,
    0x10: operator.sub,
    0x20: operator.mul,
    0x30: operator.floordiv,
    0x40: operator.or_,
    0x50: operator.and_,
    0x60: lambda a, b: a << b % 32,
    0x70: lambda a, b: a >> b % 32,
    _NEGATE: lambda a, _: -a,
    0xA0: operator.xor,
}
_TESTS: dict[int, Callable[[int, int], object]] = {
    0x10: operator.eq,
    0x20: operator.gt,
    0x30: operator.ge,
    0x40: operator.and_,
}


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    number: int
    first: int | None = None  # its first argument, if that is always the same


# The kernel has a thread make this one when it goes on after a stop.
RESTART = Call("restart_syscall", 219)

# Those of the bootstrap and the agent, and of the C library and Python on their behalf.
CALLS = (
    Call("memfd_create", 319),
    Call("clone", 56, _THREAD_FLAGS),
    Call("clone", 56, _THREAD_FLAGS | 0x400000),
    Call("clone3", 435),
    Call("prctl", 157, _PR_SET_NAME),
    RESTART,
    *(
        Call(name, number)
        for name, number in {
            "read": 0, "write": 1, "close": 3, "fstat": 5, "lseek": 8, "mmap": 9, "mprotect": 10,
            "munmap": 11, "brk": 12, "rt_sigaction": 13, "rt_sigprocmask": 14, "pread64": 17,
            "sched_yield": 24, "mremap": 25, "msync": 26, "madvise": 28, "nanosleep": 35,
            "getpid": 39, "getsockname": 51, "getpeername": 52, "exit": 60, "fcntl": 72,
            "readlink": 89, "gettid": 186, "futex": 202, "sched_getaffinity": 204,
            "clock_gettime": 228, "clock_nanosleep": 230, "tgkill": 234, "openat": 257,
            "newfstatat": 262, "set_robust_list": 273, "getrandom": 318, "rseq": 334,
        }.items()
    ),
)  # fmt: skip

_Word = int | None  # None is any value
_State = tuple[int, _Word, _Word, tuple[_Word, ...]]  # the next instruction, A, X and the scratch


class Lethal(Exception):
    def __init__(self, call: Call) -> None:
        self.call = call


class Undecided(Exception):
    """The filter cannot be read, is too intricate, or leaves the answer to a supervisor."""


def modes(pid: int) -> dict[int, int]:
    """The threads that have a policy, each with its kind."""
    found = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            status = read_page(f"{task}/status")
            if b"\nSeccomp_filters:" not in status:  # a long list of groups comes before it
                status = (task / "status").read_bytes()
        except (FileNotFoundError, ProcessLookupError):
            continue
        if mode := int(status.partition(b"\nSeccomp:")[2].partition(b"\n")[0] or 0):
            found[int(task.name)] = mode
    return found


def check(programs: set[bytes], calls: tuple[Call, ...] = CALLS) -> None:
    """Raise Lethal or Undecided unless every filter lets each call run, or fails it."""
    actions = {call: {a for program in programs for a in _actions(program, call)} for call in calls}
    for call, possible in actions.items():
        if possible - {None, _ERRNO, _NOTIFY, _TRACE, _LOG, _ALLOW}:
            raise Lethal(call)
    if any(possible & {None, _NOTIFY} for possible in actions.values()):
        raise Undecided


def _actions(program: bytes, call: Call) -> Iterator[int | None]:
    """Run classic BPF that the kernel has verified. A test of an unknown value goes both ways."""
    data: dict[int, int] = {0: call.number, 4: _X86_64}  # struct seccomp_data
    if call.first is not None:
        data |= {16: call.first, 20: 0}
    waiting: list[_State] = [(0, 0, 0, (None,) * _SCRATCH_WORDS)]
    seen: set[_State] = set()
    while waiting:
        if (state := waiting.pop()) in seen:
            continue
        seen.add(state)
        if len(seen) > _MAX_STATES:
            yield None
            return
        at, a, x, scratch = state
        code, if_true, if_false, k = _INSTRUCTION.unpack_from(program, at * _INSTRUCTION.size)
        kind, operation, operand = code & 7, code & 0xF0, x if code & _FROM_X else k
        skips = [0]
        if kind in (_LD, _LDX):
            word = {
                _IMMEDIATE: k,
                _ABSOLUTE: data.get(k),
                _SCRATCH: scratch[k % _SCRATCH_WORDS],
                _LENGTH: _DATA_BYTES,
            }.get(code & 0xE0)
            a, x = (word, x) if kind == _LD else (a, word)
        elif kind in (_ST, _STX):
            scratch = (*scratch[:k], a if kind == _ST else x, *scratch[k + 1 :])
        elif kind == _MISC:
            a = x = x if code & _X_TO_A else a
        elif kind == _RET:
            result = a if code & _RETURN_A else k
            yield None if result is None else result >> 16
            continue
        elif kind == _ALU:
            if _SUMS[operation] is operator.floordiv and not operand:
                yield 0  # a division by zero ends the filter with the result that kills
                continue
            a = None if a is None or operand is None else _SUMS[operation](a, operand) & _WORD
        elif operation not in _TESTS:
            skips = [k]
        elif a is None or operand is None:
            skips = [if_true, if_false]
        else:
            skips = [if_true if _TESTS[operation](a, operand) else if_false]
        waiting += [(at + 1 + skip, a, x, scratch) for skip in skips]
