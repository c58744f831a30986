"""Reads what the kernel knows of a blocked thread."""

import re
from contextlib import suppress
from dataclasses import dataclass

from ynp_attach.process.procfs import read_page

_FUTEX = 202
_RESTART = 219  # after a stop, a timed wait goes on under this number, with the same arguments
_SLEEPS = re.compile(rb"\nvoluntary_ctxt_switches:\s*(\d+)")


@dataclass(frozen=True, slots=True)
class SystemCall:
    number: int  # on x86-64; -1 for a thread that is blocked outside any, as in a page fault
    first: int = 0
    second: int = 0

    @property
    def futex(self) -> int:
        """The address that it may be waiting at, or 0."""
        return self.first if self.number in (_FUTEX, _RESTART) else 0


def blocked_in(pid: int, tid: int) -> SystemCall | None:
    """Return None for a thread that is running, or ready to."""
    words = read_page(f"/proc/{pid}/task/{tid}/syscall").split()
    if words[0] == b"running":
        return None
    return SystemCall(*(int(word, 0) for word in words[:3]))


def times_blocked(pid: int, tid: int) -> int | None:
    """While this stays the same, a blocked thread is in the same wait."""
    with suppress(OSError):
        if found := _SLEEPS.search(read_page(f"/proc/{pid}/task/{tid}/status")):
            return int(found[1])
    return None


def current_wait(pid: int, tid: int) -> int | None:
    """Number the wait that a thread is in, if any. It has not run while that stays the same."""
    with suppress(OSError):
        count = times_blocked(pid, tid)
        if blocked_in(pid, tid) and count == times_blocked(pid, tid):
            return count
    return None
