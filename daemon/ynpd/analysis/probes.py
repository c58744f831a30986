"""The tables of the events that probes timed, and their sums by subject."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import islice

import numpy as np

from ynp.v1 import agent_pb2, common_pb2
from ynp.v1.agent_pb2 import GetProbesResponse, ProbeGroup
from ynp.v1.process_pb2 import StackFrame
from ynpd.analysis.rows import stack_frame
from ynpd.profile.agent_runs import NO_AMOUNT, TABLE_FULL, Events
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Samples
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import frames_outward

MAX_FRAMES = 256

_LONGEST_SHOWN = 100
_GROUP_ORDERS: dict[int, str] = {
    agent_pb2.PROBE_ORDER_UNSPECIFIED: "total_ns",
    agent_pb2.PROBE_ORDER_TIME: "total_ns",
    agent_pb2.PROBE_ORDER_DURATION: "max_ns",
    agent_pb2.PROBE_ORDER_COUNT: "count",
}


def probes(
    selection: Selection,
    patterns: Sequence[str] = (),
    order: int = 0,
    limit: int = 0,
    stacks: bool = False,
    known: Collection[str] = (),
    subject: str = "",
) -> GetProbesResponse:
    """A pattern must match a probe that is `known`, or one that the selection holds."""
    if order not in _GROUP_ORDERS:
        raise BadRequest(f"There is no order number {order}.", "Sort by time, duration or count.")
    samples, runs, lost = selection.samples, selection.samples.runs, selection.coverage.lost
    assert isinstance(runs, Events)
    dropped = {r.removesuffix(TABLE_FULL): lost[r] for r in lost if r.endswith(TABLE_FULL)}
    held = {*runs.probe.tolist(), *dropped}
    named = {name for each in patterns for name in _matching(each, sorted({*held, *known}))}
    names = held & named if patterns else held
    runs = runs.where(np.array([name in names for name in runs.probe], np.bool_))
    if wanted := _folded(subject):
        found = {text for text in set(runs.subject.tolist()) if wanted in _folded(text)}
        runs = runs.where(np.array([text in found for text in runs.subject], np.bool_))
        names &= set(runs.probe.tolist())
    counts = Counter(runs.probe.tolist())
    durations = samples.ticks.weight_ns[runs.first_tick]
    starts = samples.ticks.time_ns[runs.first_tick] - durations
    groups = list(_groups(runs, durations.tolist()))
    groups.sort(key=lambda each: (-getattr(each, _GROUP_ORDERS[order]), -each.total_ns))

    reply = GetProbesResponse(
        coverage=selection.coverage,
        total_rows=len(runs),
        groups=groups[: limit or None],
        total_groups=len(groups),
    )
    reply.coverage.samples, reply.coverage.total_ns = len(runs), int(durations.sum())
    for name in sorted(names):
        reply.tables.add(probe=name, count=counts[name], dropped=dropped.get(name, 0))
    if order == agent_pb2.PROBE_ORDER_DURATION:
        shown = np.argsort(-durations, kind="stable")[: limit or None]
    else:
        shown = np.argsort(starts, kind="stable")[-limit:]
    parent = samples.stacks.parent.tolist()
    frames = {
        stack: _frames(samples, parent, stack)
        for stack in (np.unique(runs.stack[shown]).tolist() if stacks else ())
    }
    for run in shown.tolist():
        thread, amount = samples.threads[runs.thread[run]], int(runs.amount[run])
        row = reply.rows.add(
            probe=runs.probe[run],
            operation=runs.operation[run],
            subject=runs.subject[run],
            outcome=runs.outcome[run],
            duration_ns=int(durations[run]),
            amount=None if amount == NO_AMOUNT else amount,
            thread=thread.name,
            tid=thread.tid,
            pid=selection.coverage.processes[thread.process].pid,
            host=selection.hosts[thread.process],
            frames=frames.get(runs.stack[run]),
        )
        row.start.FromNanoseconds(int(starts[run]))
    return reply


def _folded(text: str) -> str:
    """A statement of several lines is shown on one, and is found as it is shown."""
    return " ".join(text.casefold().split())


def _matching(pattern: str, known: Collection[str]) -> list[str]:
    glob = pattern.strip().lower()
    if found := [name for name in known if fnmatchcase(name, glob)]:
        return found
    nearest = get_close_matches(glob[:_LONGEST_SHOWN], known, n=1)
    raise BadRequest(
        f"No probe matches {pattern[:_LONGEST_SHOWN]!r}.",
        f"Did you mean `{nearest[0]}`?" if nearest else f"Use one of {', '.join(known)}.",
    )


def _groups(runs: Events, durations_ns: list[int]) -> Iterator[ProbeGroup]:
    members = defaultdict(list)
    for run, key in enumerate(zip(runs.probe, runs.operation, runs.subject, strict=True)):
        members[key].append(run)
    all_amounts = runs.amount.tolist()
    for (probe, operation, subject), group in members.items():
        times, amounts = [durations_ns[run] for run in group], [all_amounts[run] for run in group]
        yield ProbeGroup(
            probe=probe,
            operation=operation,
            subject=subject,
            count=len(group),
            total_ns=sum(times),
            max_ns=max(times),
            amount=None if NO_AMOUNT in amounts else sum(amounts),
        )


def _frames(samples: Samples, parent: list[int], innermost: int) -> list[StackFrame]:
    stacks = samples.stacks
    frames = [
        stack_frame(samples.functions[stacks.function[stack]], int(stacks.line[stack]))
        for stack in islice(frames_outward(parent, innermost), MAX_FRAMES + 1)
    ]
    if len(frames) > MAX_FRAMES:
        frames[-1] = StackFrame(function="<truncated>", kind=common_pb2.FRAME_KIND_MARKER)
    return frames
