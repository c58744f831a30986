"""Exceptions by class, by thread, by raising stack and over time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ynp.v1.agent_pb2 import ExceptionTreeRow, GetExceptionsResponse, RatePoint
from ynpd.analysis.nodes import outline
from ynpd.analysis.rows import naming
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Ticks
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts, sum_by

DEFAULT_BUCKETS = 100
MAX_BUCKETS = 10_000


def exceptions(
    selection: Selection, limit: int = 0, stacks: bool = False, buckets: int = 0
) -> GetExceptionsResponse:
    if buckets > MAX_BUCKETS:
        raise BadRequest(f"{buckets:,} points are too many.", f"Ask for {MAX_BUCKETS:,} at most.")
    samples, runs = selection.samples, selection.samples.runs
    raised = samples.stacks.function[runs.stack].astype(np.int64)
    classes = _largest(raised, selection.counts)
    reply = GetExceptionsResponse(
        coverage=selection.coverage,
        total_rows=len(classes),
        tree=_tree(selection, limit) if stacks else (),
        points=_points(selection, buckets or DEFAULT_BUCKETS),
    )
    for number, count in classes[: limit or None]:
        function = samples.functions[number]
        reply.rows.add(name=function.name, module=function.module, count=count)
    for key, count in _largest(raised << 32 | runs.thread, selection.counts)[: limit or None]:
        function, thread = samples.functions[key >> 32], samples.threads[key & 0xFFFFFFFF]
        reply.threads.add(
            name=function.name,
            module=function.module,
            count=count,
            thread=thread.name,
            tid=thread.tid,
            pid=selection.coverage.processes[thread.process].pid,
            host=selection.hosts[thread.process],
        )
    return reply


def _largest(keys: Amounts, counts: Amounts) -> list[tuple[int, int]]:
    distinct, group = np.unique(keys, return_inverse=True)
    sums = sum_by(group.astype(np.int32), counts, len(distinct))
    order = np.argsort(-sums, kind="stable")[: np.count_nonzero(sums)]
    return list(zip(distinct[order].tolist(), sums[order].tolist(), strict=True))


def _tree(selection: Selection, limit: int) -> Iterator[ExceptionTreeRow]:
    stacks, (own, _) = selection.samples.stacks, selection.by_stack()
    totals = stacks.subtree_sums(own)
    rows = outline(stacks, [totals], limit)
    for node, parent, depth in zip(rows.node, rows.parent, rows.depth, strict=True):
        function = selection.samples.functions[stacks.function[node]]
        yield ExceptionTreeRow(
            **naming(replace(function, line=int(stacks.line[node]))),
            parent=int(parent),
            depth=int(depth),
            count=int(own[node]),
            total_count=int(totals[node]),
        )


def _points(selection: Selection, buckets: int) -> Iterator[RatePoint]:
    """A tick goes to the bucket that it ends in. The rates of several processes add up."""
    ticks = selection.samples.ticks
    if not len(ticks):
        return
    counts = sum_by(selection.samples.runs.first_tick, selection.counts, len(ticks))
    first_ns = ticks.start_ns
    # A bucket that is narrower than a tick would hold the ticks of only some of the processes.
    width_ns = max(
        (int(ticks.time_ns.max()) - first_ns) // buckets + 1, 2 * int(np.median(ticks.weight_ns))
    )
    bucket = (ticks.time_ns - first_ns) // width_ns
    order = np.argsort(bucket, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(bucket[order])) + 1):
        span_ns = max(Ticks(ticks.time_ns[rows], ticks.weight_ns[rows]).elapsed_ns, 1)
        count = int(counts[rows].sum())
        point = RatePoint(span_ns=span_ns, count=count, per_second=count * 1e9 / span_ns)
        point.time.FromNanoseconds(int(ticks.time_ns[rows].max()))
        yield point
