"""What the loader asks of its helper process, and what it hears back."""

from dataclasses import dataclass
from enum import IntEnum

from ynp_attach.cpython.layout import Layout


class Outcome(IntEnum):
    DONE = 0
    BUSY = 10
    UNSTOPPABLE = 11
    DENIED = 12
    CHANGED = 13  # it is ending, has called exec, or is not as it was read
    UNWRITABLE = 14
    POLICY_UNKNOWN = 15
    POLICY_KILLS = 64  # plus the place of the system call in seccomp.CALLS


@dataclass(frozen=True, slots=True)
class Stub:
    address: int
    code: bytes

    def fits(self, present: bytes) -> bool:
        """Whether the place is empty, or holds this code or the part that a killed helper wrote."""
        return self.code.startswith(present.rstrip(b"\0"))


@dataclass(frozen=True, slots=True)
class Wake:
    """A system call of the main thread, by number and first argument, and what it is to return."""

    number: int
    first: int
    result: int


@dataclass(frozen=True, slots=True)
class Errand:
    pid: int
    placement: tuple[int, ...]
    memory_fd: int  # inherited; reading it fails once the process has ended or called exec
    layout: Layout
    runtime: int
    interpreter: int
    ticket: int
    stub: Stub | None  # None to withdraw the ticket
    wake: Wake | None = None
    confined: bool = False  # by seccomp filters, which are to be read first
    trust_seccomp: bool = False
