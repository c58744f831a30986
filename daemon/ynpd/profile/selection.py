"""The part of a profile that a view or an export is about."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ynp.v1 import view_pb2
from ynpd.profile.model import ALLOC, EXCEPTIONS, TRACING, Samples
from ynpd.profile.stacks import Amounts, sum_by


@dataclass(frozen=True, eq=False)
class Selection:
    """Samples cut to a range, threads and states, and weighed on one clock.

    The clock removes no run from `samples`: one that is nothing on it has count and weight 0.
    What the agent records counts calls, allocations, exceptions or events. Allocations weigh their
    measure, and exceptions their count, in place of nanoseconds.
    """

    samples: Samples
    counts: Amounts  # by run
    weights_ns: Amounts  # by run
    coverage: view_pb2.Coverage

    @property
    def traced(self) -> bool:
        return self.coverage.data == TRACING

    @property
    def unit(self) -> Literal["nanoseconds", "bytes", "count"]:
        """Of the weights."""
        if self.coverage.data == EXCEPTIONS or self.coverage.measure == view_pb2.MEASURE_COUNT:
            return "count"
        return "bytes" if self.coverage.data == ALLOC else "nanoseconds"

    @cached_property
    def hosts(self) -> list[str]:
        """Each process's host if there are several, where ids may repeat, and else empty names."""
        names = [process.host for process in self.coverage.processes]
        return names if len(set(names)) > 1 else [""] * len(names)

    def where(self, process: int) -> str:
        """What follows a name or an id to tell its host, if that needs telling."""
        return self.hosts[process] and f" on {self.hosts[process]}"

    def by_stack(self) -> tuple[Amounts, Amounts]:
        """Return the count and the weight of the samples that show exactly each stack."""
        stack, size = self.samples.runs.stack, len(self.samples.stacks)
        return sum_by(stack, self.counts, size), sum_by(stack, self.weights_ns, size)
