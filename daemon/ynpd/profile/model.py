"""The profile that live sessions and snapshots both present. Nothing in it is changed once made."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ynp.v1 import common_pb2
from ynp.v1.episode_pb2 import Episode
from ynpd.profile.stacks import Amounts, Indexes, Mask, Stacks
from ynpd.profile.telemetry import Telemetry

Clock: TypeAlias = common_pb2.Clock.ValueType
Recording: TypeAlias = common_pb2.Recording.ValueType

SAMPLING = common_pb2.RECORDING_SAMPLING
RECORDER = common_pb2.RECORDING_RECORDER
TELEMETRY = common_pb2.RECORDING_TELEMETRY
TASKS = common_pb2.RECORDING_TASKS
TRACING = common_pb2.RECORDING_TRACING
ALLOC = common_pb2.RECORDING_ALLOC
EXCEPTIONS = common_pb2.RECORDING_EXCEPTIONS
PROBES = common_pb2.RECORDING_PROBES

OLDEST_THREADS = "<Oldest finished threads>"  # the name of the thread that they merge into


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    module: str = ""
    file: str = ""
    line: int = 0  # where it is defined
    kind: int = common_pb2.FRAME_KIND_PYTHON
    opaque: bool = False  # it stands for the filtered calls below it too
    dropped: bool = field(default=False, compare=False)  # tracing gave it up as short and hot

    @property
    def label(self) -> str:
        """The name for a format that has no other way to mark it."""
        return self.name + "*" * self.opaque

    @property
    def counted_label(self) -> str:
        """The label for a format that gives its calls."""
        return self.label + " (dropped)" * self.dropped

    @property
    def is_code(self) -> bool:
        """Whether it is something that can be called."""
        return self.kind in (common_pb2.FRAME_KIND_PYTHON, common_pb2.FRAME_KIND_BUILTIN)

    @property
    def full_name(self) -> str:
        return f"{self.module}.{self.name}" if self.module else self.name


@dataclass(frozen=True, slots=True)
class Thread:
    """A kernel thread. Ids are reused, so it takes all but the name to identify one."""

    tid: int
    birth: int  # clock ticks since boot
    name: str
    process: int = 0  # index into Profile.processes


OLDEST = Thread(0, 1, OLDEST_THREADS)  # born at 1, since a sampler's own stand-in is born at 0


@dataclass(frozen=True, eq=False)
class Ticks:
    """The moments at which threads were sampled.

    Each sampler's ticks lie together and in order, but the table as a whole need not be sorted.
    """

    time_ns: Amounts  # since the Unix epoch
    weight_ns: Amounts  # the elapsed time, up to time_ns, that the tick's samples stand for

    def __len__(self) -> int:
        return len(self.time_ns)

    @property
    def start_ns(self) -> int:
        """When the time that the ticks stand for begins. There must be one."""
        return int((self.time_ns - self.weight_ns).min())

    @property
    def elapsed_ns(self) -> int:
        """Pauses are left out, and time in which several processes were sampled counts once."""
        start_ns = self.time_ns - self.weight_ns
        order = np.argsort(start_ns, kind="stable")
        reach = np.maximum.accumulate(self.time_ns[order])
        covered = np.concatenate((start_ns[order[:1]], reach[:-1]))
        return int((reach - np.maximum(start_ns[order], covered)).sum())


@dataclass(frozen=True, eq=False)
class Runs:
    """Equal samples of one thread at consecutive ticks, in no order.

    A run of count 0 is CPU time that no sample saw being spent. It is dated by its first tick.
    """

    first_tick: Indexes
    count: Indexes
    thread: Indexes
    stack: Indexes
    state: NDArray[np.uint8]
    holds_gil: Mask
    cpu_ns: Amounts

    def __len__(self) -> int:
        return len(self.count)

    @property
    def samples(self) -> Indexes | Amounts:
        """How many observations each run is made of."""
        return self.count

    def where(self, keep: Mask) -> Self:
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def take(self, rows: Amounts) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def sums(self, per_tick: Amounts | Mask) -> Amounts:
        """Add up a value of each tick over each run."""
        before = np.concatenate(([0], np.cumsum(per_tick, dtype=np.int64)))
        sums: Amounts = before.take(self.first_tick + self.count)
        sums -= before.take(self.first_tick)
        return sums


@dataclass(frozen=True, eq=False)
class Samples:
    """A data set of sampled stacks, with the tables that its runs point into."""

    threads: tuple[Thread, ...]
    functions: tuple[Function, ...]
    stacks: Stacks
    ticks: Ticks
    runs: Runs
    clock: Clock  # what views use unless they name one
    health: common_pb2.SamplingHealth
    estimated: bool = False  # allocations were sampled, whether or not any was picked

    @property
    def count(self) -> int:
        return int(self.runs.samples.sum())

    @property
    def span_ns(self) -> tuple[int, int] | None:
        """The times of the first and last tick, if there is any."""
        times = self.ticks.time_ns
        return (int(times.min()), int(times.max())) if len(times) else None


@dataclass(frozen=True, eq=False)
class Profile:
    processes: tuple[common_pb2.Process, ...]
    data_sets: Mapping[Recording, Samples]  # the recorder's and the tasks' only if they hold any
    telemetry: Telemetry | None = None
    episodes: tuple[Episode, ...] = ()
    hosts: tuple[common_pb2.RecordedHost, ...] = ()  # only in a recording of many

    @property
    def failed_hosts(self) -> list[common_pb2.RecordedHost]:
        return [host for host in self.hosts if host.problem]

    def host_of(self, thread: Thread) -> str:
        """Empty unless this is a recording of many hosts."""
        return self.processes[thread.process].host if self.hosts else ""

    @property
    def holds_anything(self) -> bool:
        sampled = any(len(samples.ticks) for samples in self.data_sets.values())
        return sampled or bool(self.telemetry or self.episodes)

    def without(self, recordings: Collection[Recording]) -> "Profile":
        """Episodes are the recorder's."""
        return Profile(
            self.processes,
            {each: samples for each, samples in self.data_sets.items() if each not in recordings},
            None if TELEMETRY in recordings else self.telemetry,
            () if RECORDER in recordings else self.episodes,
            self.hosts,
        )
