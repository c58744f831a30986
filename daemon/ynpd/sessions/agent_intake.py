"""Turns an agent's batches into appends on a session's buffers."""

from collections.abc import Collection, Mapping

import numpy as np

from ynp.v1 import common_pb2
from ynp_attach.agent import records
from ynp_attach.agent.records import AgentBatch, Kind, Plan
from ynpd.profile.agent_runs import NO_AMOUNT
from ynpd.profile.event_buffer import Event
from ynpd.profile.model import ALLOC, EXCEPTIONS, PROBES, TRACING, Function, Recording
from ynpd.profile.numbering import Numbering
from ynpd.profile.stacks import Amounts
from ynpd.sessions.holdings import Holdings
from ynpd.sessions.intake import function_of, threads_of
from ynpd.sessions.text import valid_text

RECORDINGS: Mapping[Kind, Recording] = {
    Kind.TRACING: TRACING,
    Kind.ALLOCATIONS: ALLOC,
    Kind.EXCEPTIONS: EXCEPTIONS,
    Kind.PROBES: PROBES,
}

# The target may have written anything. Past this, sums could overflow and spoil a snapshot.
_MAX_AMOUNT = 1 << 52
_IMPLAUSIBLE = "implausible"


class AgentIntake:
    """One for each link, used by one thread at a time."""

    def __init__(self, holdings: Holdings) -> None:
        self._holdings = holdings
        self._numbering = Numbering()
        self._plans: dict[Recording, Plan] = {}
        self._began_ns: dict[Recording, int] = {}
        self._drained_ns = 0
        self._dropped: set[Function] = set()  # in this start, and so also after a clear

    def began(self, recording: Recording, plan: Plan, time_ns: int) -> None:
        """Call this after the last batch of an earlier start, and before the first of this one."""
        self._plans[recording], self._began_ns[recording] = plan, time_ns
        if recording == PROBES:
            self._holdings.events.used = True
        elif isinstance(plan, records.TracingPlan):
            self._dropped = set()
            clock = common_pb2.CLOCK_CPU if plan.cpu_time else common_pb2.CLOCK_WALL
            self._holdings.counts[recording].begin(time_ns, clock)
        else:
            self._holdings.counts[recording].begin(time_ns)

    def add(self, batch: AgentBatch, running: Collection[Recording]) -> None:
        """Store a batch. For those `running` since the batch before, no rows is a finding too."""
        active = {event.thread for event in batch.events}
        active.update(*(np.unique(rows.thread).tolist() for rows in batch.rows.values()))
        functions = map(function_of, batch.functions)
        self._numbering.define(functions, batch.stacks, threads_of(batch.threads), active)
        self._dropped.update(map(self._numbering.function, batch.dropped))
        for kind, columns in records.AMOUNTS.items():
            if kind in batch.rows:
                self._count(kind, batch.rows[kind], batch.time_ns)
            elif RECORDINGS[kind] in running:
                none = np.empty(0, np.int32)
                rows = records.Rows(none, none, np.empty((0, len(columns)), np.int64))
                self._count(kind, rows, batch.time_ns)
        if batch.events:
            self._add_events(batch.events)
        for kind, lost in batch.lost.items():
            self._holdings.agent_buffers[RECORDINGS[kind]].count_lost(lost)
        self._drained_ns = batch.time_ns

    def _count(self, kind: Kind, rows: records.Rows, end_ns: int) -> None:
        recording = RECORDINGS[kind]
        buffer, plan = self._holdings.counts[recording], self._plans.get(recording)
        least = [-_MAX_AMOUNT * (name == "live_bytes") for name in records.AMOUNTS[kind]]
        sound = ((rows.amounts >= least) & (rows.amounts <= _MAX_AMOUNT)).all(axis=1)
        if not sound.all():
            buffer.count_lost({_IMPLAUSIBLE: int((~sound).sum())})
        given = dict(zip(records.AMOUNTS[kind], rows.amounts[sound].T, strict=True))
        start_ns = min(max(self._drained_ns, self._began_ns.get(recording, 0)) or end_ns, end_ns)
        buffer.append(
            self._numbering,
            (start_ns, end_ns),
            rows.thread[sound],
            rows.stack[sound],
            _columns(kind, plan, given),
            self._dropped if kind is Kind.TRACING else (),
            isinstance(plan, records.AllocationsPlan) and plan.samples,
        )

    def _add_events(self, events: Collection[records.ProbeEvent]) -> None:
        sound = [
            Event(
                valid_text(each.probe),
                valid_text(each.operation),
                valid_text(each.subject),
                valid_text(each.outcome),
                NO_AMOUNT if each.amount is None else each.amount,
                each.start_ns + each.duration_ns,
                each.duration_ns,
                each.stack,
                each.thread,
                self._numbering.thread(each.thread),
                self._numbering,
            )
            for each in events
            if 0 <= each.start_ns < 1 << 62
            and 0 <= each.duration_ns <= _MAX_AMOUNT
            and 0 <= (each.amount or 0) <= _MAX_AMOUNT
        ]
        self._holdings.events.count_lost({_IMPLAUSIBLE: len(events) - len(sound)})
        self._holdings.events.append(sound)


def _columns(kind: Kind, plan: Plan | None, given: Mapping[str, Amounts]) -> dict[str, Amounts]:
    if kind is Kind.EXCEPTIONS:
        return {"exceptions": given["count"]}
    if kind is Kind.TRACING:
        clock = "cpu" if isinstance(plan, records.TracingPlan) and plan.cpu_time else "wall"
        return {f"{clock}_calls": given["calls"], f"{clock}_self_ns": given[f"{clock}_ns"]}
    columns = {"allocations": given["count"], "bytes": given["bytes"]}
    if isinstance(plan, records.AllocationsPlan) and plan.count_only:
        return columns | {"recorded": given["count"], "unwatched": given["count"]}
    return columns | {"recorded": given["recorded"], "growth_bytes": given["live_bytes"]}
