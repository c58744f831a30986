"""Puts each thread's runs in order of time, for the formats that are timelines."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ynp.v1.common_pb2 import Process
from ynpd.profile.model import PROBES, Thread
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import NO_PARENT, Amounts, Indexes, Stacks

MAX_ID = 1 << 22  # Linux gives no process or thread a higher one


@dataclass(frozen=True, eq=False)
class Track:
    """The runs of one thread that weigh anything, or all its events."""

    thread: Thread
    process: Process
    runs: Indexes
    start_ns: Amounts  # since the Unix epoch
    # With several hosts, the title names the host, and an id that is taken gets another.
    title: str
    pid: int


def tracks(selection: Selection) -> Iterator[Track]:
    samples, runs = selection.samples, selection.samples.runs
    start_ns = (samples.ticks.time_ns - samples.ticks.weight_ns)[runs.first_tick]
    weighty = np.flatnonzero(
        runs.count if selection.coverage.data == PROBES else selection.weights_ns
    )
    order = weighty[np.lexsort((start_ns[weighty], runs.thread[weighty]))].astype(np.int32)
    pids = _distinct_pids(selection)
    for rows in np.split(order, np.flatnonzero(np.diff(runs.thread[order])) + 1):
        if len(rows):
            thread = samples.threads[runs.thread[rows[0]]]
            process = selection.coverage.processes[thread.process]
            title = process.app_name + selection.where(thread.process)
            yield Track(thread, process, rows, start_ns[rows], title, pids[thread.process])


def _distinct_pids(selection: Selection) -> list[int]:
    """The viewers would take processes of different hosts for one."""
    owners: dict[int, str] = {}
    return [
        each.pid if owners.setdefault(each.pid, each.host) == each.host else MAX_ID + number
        for number, each in enumerate(selection.coverage.processes)
    ]


class Calls:
    """Tells which functions return and which are called between one stack and the next."""

    def __init__(self, stacks: Stacks) -> None:
        by_function = Stacks(stacks.parent, stacks.function, np.zeros_like(stacks.line))
        merged, moved = by_function.interned()
        self._moved: list[int] = [*moved.tolist(), NO_PARENT]
        self._parent: list[int] = merged.parent.tolist()
        self._function: list[int] = merged.function.tolist()
        self._at = NO_PARENT

    def move_to(self, stack: int) -> tuple[list[int], list[int]]:
        """Return the functions left, innermost first, and those entered, outermost first."""
        old, new = self._at, self._moved[stack]
        self._at = new
        left, entered = [], []
        while old != new:  # parents come before children, so the later one is no common caller
            if old > new:
                left.append(self._function[old])
                old = self._parent[old]
            else:
                entered.append(self._function[new])
                new = self._parent[new]
        return left, entered[::-1]
