"""The runs of what the agent records. Each has a count of 1, no state, and columns of its own.

Their data sets are `Samples` like any other, whose health counts losses in `lost_ticks`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ynpd.profile.model import ALLOC, EXCEPTIONS, PROBES, TRACING, Recording, Runs
from ynpd.profile.stacks import Amounts, Indexes

Texts = NDArray[np.object_]

NO_AMOUNT = -1
TABLE_FULL = "_table_full"  # after a probe's name: the reason for the events that made room


@dataclass(frozen=True, eq=False)
class AgentRuns(Runs):
    @classmethod
    def own_columns(cls) -> list[str]:
        return [column.name for column in fields(cls)[len(fields(Runs)) :]]

    @classmethod
    def of(cls, tick: Indexes, thread: Indexes, stack: Indexes, **own: Any) -> Self:
        """A column that is not given holds zeros."""
        size = len(tick)
        zeros = np.zeros(size, np.int64)
        unused = np.zeros(size, np.uint8), np.zeros(size, np.bool_), zeros
        columns: dict[str, Any] = dict.fromkeys(cls.own_columns(), zeros) | own
        return cls(tick, np.ones(size, np.int32), thread, stack, *unused, **columns)


@dataclass(frozen=True, eq=False)
class Traced(AgentRuns):
    """The calls of exactly one stack in a tick, and its self time, by the clock that timed them."""

    wall_calls: Amounts
    wall_self_ns: Amounts
    cpu_calls: Amounts
    cpu_self_ns: Amounts

    @property
    def samples(self) -> Amounts:
        return self.wall_calls + self.cpu_calls


@dataclass(frozen=True, eq=False)
class Allocated(AgentRuns):
    """What one stack allocated in a tick, and what became of its earlier blocks."""

    allocations: Amounts
    bytes: Amounts
    growth_bytes: Amounts  # allocated less freed
    recorded: Amounts  # the allocations that the first three are worked out from
    unwatched: Amounts  # the allocations that were only counted, and whose frees nobody sees
    carried_bytes: Amounts  # growth from before the first tick
    untracked_bytes: Amounts  # live when recording stopped, and written off at the next start

    @property
    def samples(self) -> Amounts:
        return self.recorded

    @property
    def only_counted(self) -> bool:
        return bool(self.unwatched.any() and not self.live_change.any())

    @property
    def live_change(self) -> Amounts:
        """Its sum up to a tick is what is known to be live then."""
        return self.growth_bytes + self.carried_bytes - self.untracked_bytes


@dataclass(frozen=True, eq=False)
class Raised(AgentRuns):
    """The exceptions of one stack in a tick. Its innermost frame is their class."""

    exceptions: Amounts

    @property
    def samples(self) -> Amounts:
        return self.exceptions


@dataclass(frozen=True, eq=False)
class Events(AgentRuns):
    """A probe's event. It has a tick of its own, whose time is its end and weight its duration."""

    probe: Texts
    operation: Texts
    subject: Texts
    outcome: Texts
    amount: Amounts  # or NO_AMOUNT


EVENT_TEXTS = ("probe", "operation", "subject", "outcome")

AGENT_RUNS: Mapping[Recording, type[AgentRuns]] = {
    TRACING: Traced,
    ALLOC: Allocated,
    EXCEPTIONS: Raised,
    PROBES: Events,
}
