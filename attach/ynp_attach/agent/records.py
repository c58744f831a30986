"""What the agent is asked to record, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ynp_attach.records import Function, Thread


class Kind(IntEnum):
    """The numbers are those of enum ynp_kind. The name is that of the resident module."""

    TRACING = 0
    ALLOCATIONS = 1
    EXCEPTIONS = 2
    PROBES = 3


# What the columns of `Rows.amounts` mean. Each is an increase, for exactly that stack.
AMOUNTS = {
    # A call that was under way at the start has time and no count. Only one clock is measured.
    Kind.TRACING: ("calls", "wall_ns", "cpu_ns"),
    # The first three are estimates for all allocations, from the number that was `recorded`.
    # `live_bytes` falls when memory is freed.
    Kind.ALLOCATIONS: ("count", "bytes", "live_bytes", "recorded"),
    # The innermost frame, of kind EXCEPTION, is the class.
    Kind.EXCEPTIONS: ("count",),
}


@dataclass(frozen=True, slots=True)
class TracingPlan:
    full: bool = False
    cpu_time: bool = False
    filters: tuple[tuple[bool, str], ...] = ()  # for `dynamic`: include?, and one bare pattern
    adaptive: bool = True
    adaptive_min_calls: int = 10_000
    adaptive_max_average_ns: int = 2_000
    no_inlining: bool = False
    concrete_classes: bool = False
    from_main: bool = False  # record nothing until the code of __main__ starts, and root it there


@dataclass(frozen=True, slots=True)
class AllocationsPlan:
    each: int = 1000  # 0 leaves only the size rule
    size_limit: int | None = None
    count_only: bool = False

    @property
    def samples(self) -> bool:
        """Whether some blocks are to stand for others."""
        return self.each > 1 and not self.count_only and self.size_limit != 0


@dataclass(frozen=True, slots=True)
class ExceptionsPlan:
    pass


@dataclass(frozen=True, slots=True)
class ProbesPlan:
    names: tuple[str, ...]  # those that record, from probe_names.PROBES


Plan = TracingPlan | AllocationsPlan | ExceptionsPlan | ProbesPlan


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    """The stacks whose amounts changed. A thread and stack may stand more than once."""

    thread: NDArray[np.int32]
    stack: NDArray[np.int32]
    amounts: NDArray[np.int64]  # a row for each, and a column for each of AMOUNTS


@dataclass(frozen=True, slots=True)
class ProbeEvent:
    probe: str
    operation: str  # such as "read", "execute" or "GET"
    subject: str  # a path, address, command, statement or URL, with no secret
    outcome: str  # a status or the class of an exception; empty for a plain success
    start_ns: int  # since the Unix epoch
    duration_ns: int
    thread: int
    stack: int
    amount: int | None = None  # bytes or rows


@dataclass(frozen=True, slots=True, eq=False)
class AgentBatch:
    """What the agent has recorded since the batch before.

    Functions, stacks and threads are each numbered from 0 in order of arrival, across the batches
    of one connection and all its recordings. Equal functions may come under several numbers.
    """

    time_ns: int  # since the Unix epoch
    functions: list[Function]
    stacks: list[tuple[int, int, int]]  # parent stack or NO_PARENT, function, line (0 if traced)
    threads: Mapping[int, Thread]  # new or renamed, by number
    rows: Mapping[Kind, Rows]
    dropped: frozenset[int]  # functions that tracing has newly given up as short and hot
    events: list[ProbeEvent]
    lost: Mapping[Kind, Mapping[str, int]]  # calls, allocations, exceptions or events, by reason
