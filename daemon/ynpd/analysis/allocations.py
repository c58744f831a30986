"""What was allocated and what is still live: by function, by line or as a tree."""

from dataclasses import replace

import numpy as np

from ynp.v1 import agent_pb2, view_pb2
from ynp.v1.agent_pb2 import GetAllocationsResponse
from ynpd.analysis.nodes import by_function, outline
from ynpd.analysis.rows import naming
from ynpd.profile.agent_runs import Allocated
from ynpd.profile.errors import BadRequest
from ynpd.profile.live_bytes import live_by_run
from ynpd.profile.model import ALLOC, Profile
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts, Indexes, Stacks, sum_by

_ORDERS = {
    view_pb2.MEASURE_BYTES: ("bytes", "live_bytes", "count"),
    view_pb2.MEASURE_COUNT: ("count", "bytes", "live_bytes"),
    view_pb2.MEASURE_LIVE_BYTES: ("live_bytes", "bytes", "count"),
}
_OF_FREES = ("live_bytes", "total_live_bytes", "growth_bytes")


def allocations(
    profile: Profile, selection: Selection, breakdown: int = 0, limit: int = 0
) -> GetAllocationsResponse:
    """Rows by the falling measure: all of them, or the largest `limit`."""
    runs, whole = selection.samples.runs, profile.data_sets[ALLOC]
    assert isinstance(runs, Allocated)
    by_run = {
        "count": runs.allocations,
        "bytes": runs.bytes,
        "live_bytes": live_by_run(runs),
        "growth_bytes": runs.growth_bytes,
        "recorded": runs.recorded,
        "unwatched": runs.unwatched,
    }
    reply = GetAllocationsResponse(
        coverage=selection.coverage,
        estimated=whole.estimated or bool((runs.allocations != runs.recorded).any()),
        count=int(runs.allocations.sum()),
        bytes=int(runs.bytes.sum()),
        live_bytes=None if runs.only_counted else int(by_run["live_bytes"].sum()),
        untracked_bytes=max(int(runs.untracked_bytes.sum()), 0),
    )
    stacks, stack = selection.samples.stacks, runs.stack
    if is_tree := breakdown == agent_pb2.BREAKDOWN_TREE:
        stacks, moved = by_function(stacks)
        stack = moved[stack]
    examples, groups = _groups(stacks, breakdown)
    outermost = Stacks(stacks.parent, groups, stacks.line).outermost
    by_stack = {name: sum_by(stack, column, len(stacks)) for name, column in by_run.items()}
    columns = {name: sum_by(groups, column, len(examples)) for name, column in by_stack.items()}
    order = _ORDERS[selection.coverage.measure]
    for name in (*order, "unwatched"):
        inclusive = stacks.subtree_sums(by_stack[name]) * outermost
        columns[f"total_{name}"] = sum_by(groups, inclusive, len(examples))

    places: dict[str, Indexes | Amounts] = {}
    if is_tree:
        laid_out = outline(stacks, [columns[f"total_{name}"] for name in order], limit)
        shown, reply.total_rows = laid_out.node, laid_out.total_rows
        places = {"parent": laid_out.parent, "depth": laid_out.depth}
    else:
        seen = np.flatnonzero(np.any([columns[name] for name in by_run], axis=0)).astype(np.int32)
        falling = np.lexsort([-columns[name][seen] for name in reversed(order)])
        shown, reply.total_rows = seen[falling[: limit or None]], len(seen)

    table = places | {name: column[shown] for name, column in columns.items()}
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    for example, values in zip(examples[shown].tolist(), rows, strict=True):
        row = dict(zip(table, values, strict=True))
        function = selection.samples.functions[stacks.function[example]]
        if breakdown == agent_pb2.BREAKDOWN_LINE:
            function = replace(function, line=int(stacks.line[example]))
        del row["unwatched"]
        only_counted = row.pop("total_unwatched") == row["total_count"] > 0
        if only_counted and not row["total_live_bytes"]:  # nobody saw what was freed
            row = {name: value for name, value in row.items() if name not in _OF_FREES}
        reply.rows.add(**naming(function), **row)
    return reply


def _groups(stacks: Stacks, breakdown: int) -> tuple[Indexes, Indexes]:
    """Return one stack for each row that there may be, and each stack's row."""
    match breakdown:
        case agent_pb2.BREAKDOWN_UNSPECIFIED | agent_pb2.BREAKDOWN_FUNCTION:
            examples, groups = replace(stacks, line=np.zeros_like(stacks.line)).distinct_frames()
        case agent_pb2.BREAKDOWN_LINE:
            examples, groups = stacks.distinct_frames()
        case agent_pb2.BREAKDOWN_TREE:
            examples = groups = np.arange(len(stacks))
        case _:
            cause = f"There is no breakdown number {breakdown}."
            raise BadRequest(cause, "Ask for functions, lines or a tree.")
    return examples.astype(np.int32), groups.astype(np.int32)
