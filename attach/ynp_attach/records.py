"""The values that sampling and dumping give back."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum


class ThreadState(IntEnum):
    """What a thread is doing. The numbers are those of the C core and of the gRPC contract."""

    UNKNOWN = 0
    RUNNING = 1
    NATIVE = 2
    GIL_WAIT = 3
    LOCK = 4
    IO = 5
    SLEEP = 6
    STOPPED = 7
    WAITING = 8
    AWAITING = 9  # of a suspended asyncio task; never of a thread


class FrameKind(IntEnum):
    """What a frame stands for. The numbers are those of the gRPC contract."""

    PYTHON = 1
    MARKER = 2
    GC = 3
    TASK = 4
    BUILTIN = 7
    EXCEPTION = 8


@dataclass(frozen=True, slots=True)
class Function:
    """A function or a marker. Its text may hold lone surrogates, as any `str` of the target may."""

    name: str
    module: str = ""
    file: str = ""
    first_line: int = 0
    kind: FrameKind = FrameKind.PYTHON


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    value: str  # much as `repr` gives it, cut to a safe length
    argument: bool = False


@dataclass(frozen=True, slots=True)
class Frame:
    function: Function
    line: int
    source: str = ""
    locals: tuple[Variable, ...] = ()  # only in a dump that asked for them


@dataclass(frozen=True, slots=True)
class ThreadStack:
    tid: int
    name: str
    state: ThreadState
    holds_gil: bool
    frames: tuple[Frame, ...]  # innermost first


@dataclass(frozen=True, slots=True)
class Thread:
    """A kernel thread. Ids are reused, so only `tid` and `birth` together identify one.

    A tid of 0 stands for all threads that ended with CPU time that no tick saw. It has no samples.
    """

    tid: int
    birth: int  # clock ticks since boot
    name: str


@dataclass(frozen=True, slots=True)
class Standstill:
    """A thread whose stack has not moved. It is reported when that is noticed, and at its end."""

    since_ns: int
    until_ns: int  # 0 while it lasts; the end of the sampler ends it too
    tid: int
    state: ThreadState


NO_PARENT = -1

# NumPy dtypes of the packed records in a batch, spelled so that NumPy need not be imported here.
TICK_FIELDS = [
    ("time_ns", "<i8"),  # since the Unix epoch
    ("weight_ns", "<i8"),  # the elapsed time, up to time_ns, that this tick's samples stand for
]
RUN_FIELDS = [
    ("cpu_ns", "<u8"),
    ("first_tick", "<u4"),
    ("count", "<u4"),  # consecutive ticks; 0 for CPU time that no sample saw being spent
    ("thread", "<u4"),
    ("stack", "<u4"),
    ("state", "u1"),
    ("holds_gil", "u1"),
    ("unused", "V6"),
]

# Every field of a reading is a signed 64-bit integer, and -1 is unknown.
READING_FIELDS = [
    (name, "<i8")
    for name in (
        *("time_ns", "span_ns"),  # the reading covers the span that ends at that time
        *("rss_bytes", "threads", "open_files"),  # at its end; the rest are increases
        *("cpu_ns", "user_ns", "system_ns"),  # the kernel splits CPU time in steps of 10 ms
        *("minor_faults", "major_faults", "context_switches"),
        *("read_bytes", "write_bytes"),  # by read and write calls, of any kind of file
        *("disk_read_bytes", "disk_write_bytes"),
        *("young_collections", "middle_collections", "full_collections"),
        "ticked_ns",  # the weight of the ticks in the span, which the next two are estimated from
        "gil_held_ns",
        "gil_wait_ns",  # summed over threads
    )
]


@dataclass(frozen=True, slots=True)
class Batch:
    """What a sampler saw since the batch before.

    Functions, stacks, threads and ticks are each numbered from 0 in order of arrival, across
    batches, until one has `renumbered` set (as the first does). Equal functions and stacks may
    come under several numbers. A run comes only when it has ended, so it may refer to the ticks of
    earlier batches, and runs are in no order. When `flushed`, every tick so far has all its runs.
    """

    renumbered: bool
    flushed: bool
    functions: list[Function]
    stacks: list[tuple[int, int, int]]  # parent stack or NO_PARENT, function, line
    threads: Mapping[int, Thread]  # new or renamed, by number
    ticks: bytes  # TICK_FIELDS records
    runs: bytes  # RUN_FIELDS records
    samples: int  # taken in these ticks
    lost_ticks: Mapping[str, int]  # by reason
    failed_reads: Mapping[str, int]  # by reason
    retaken: int = 0  # samples that were torn at first, which favours slow calls
    readings: bytes = b""  # READING_FIELDS records
    standstills: tuple[Standstill, ...] = ()
