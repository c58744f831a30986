"""What the daemon and a heap's child say to each other: JSON one way, tagged bytes the other."""

from dataclasses import dataclass

REPLY, REFUSAL, BUG = b"=", b"!", b"?"
MAX_REPLY_BYTES = 64 << 20  # the daemon holds a reply, and must not run out of memory for one
MORE_MEMORY = (
    "Free some memory, or raise the service's MemoryMax with `systemctl edit ynpd`."
    " Sessions are not affected."
)


@dataclass(frozen=True, slots=True)
class Order:
    """A capture. The child replies when it has let go of the process, and with a HeapSummary."""

    pid: int
    birth: int
    max_pause: float
    tmpdir: str
    dict_keys: bool
    file: int  # the descriptor to write the heap's members to
