"""The call tree, as rows."""

import numpy as np

from ynp.v1.view_pb2 import GetTreeResponse, TreeRow
from ynpd.analysis.grid import naming
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import NO_PARENT, Amounts, Indexes, Stacks, sum_by


def tree(selection: Selection, limit: int = 0) -> GetTreeResponse:
    """Return the rows depth first: all of them, or the `limit` with the most total time."""
    samples = selection.samples
    nodes, moved = _by_function(samples.stacks)
    node_of_run = moved[samples.runs.stack]
    amounts = selection.weights_ns, selection.counts, samples.runs.cpu_ns
    own = [sum_by(node_of_run, amount, len(nodes)) for amount in amounts]
    totals = [nodes.subtree_sums(amount) for amount in own]

    # A caller has no less of anything than its callee and a lower depth, so it sorts first.
    depths = nodes.path_sums(np.ones(len(nodes), np.int64)) - 1
    seen = np.flatnonzero(totals[0] | totals[1] | totals[2])
    keys: list[Indexes | Amounts] = [nodes.function, depths, *(-each for each in reversed(totals))]
    kept = seen[np.lexsort([key[seen] for key in keys])][: limit or None]
    row_of = _row_numbers(nodes, kept.astype(np.int32))
    order = kept[np.argsort(row_of[kept])]
    columns: list[Indexes | Amounts] = [nodes.function, row_of[nodes.parent], depths, *own, *totals]

    # Copying a row and assigning to it takes a third of the time of `add` with keywords.
    used = np.unique(nodes.function[kept]).tolist()
    named = {number: TreeRow(**naming(samples.functions[number])) for number in used}
    reply = GetTreeResponse(coverage=selection.coverage, total_rows=len(seen))
    add = reply.rows.add
    for values in zip(*(column[order].tolist() for column in columns), strict=True):
        row = add()
        row.CopyFrom(named[values[0]])
        row.parent, row.depth = values[1:3]
        row.self_ns, row.self_samples, row.self_cpu_ns = values[3:6]
        row.total_ns, row.total_samples, row.total_cpu_ns = values[6:]
    return reply


def _by_function(stacks: Stacks) -> tuple[Stacks, Indexes]:
    """Merge the stacks that differ only in lines. `interned` would pay for each level of depth."""
    numbers: dict[int, int] = {}
    moved = [NO_PARENT] * (len(stacks) + 1)
    calls = zip(stacks.parent.tolist(), stacks.function.tolist(), strict=True)
    for stack, (caller, function) in enumerate(calls):
        moved[stack] = numbers.setdefault(moved[caller] << 32 | function, len(numbers))
    keys = np.fromiter(numbers, np.int64)
    parents, functions = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    return Stacks(parents, functions, np.zeros_like(parents)), np.array(moved[:-1], np.int32)


def _row_numbers(nodes: Stacks, kept: Indexes) -> Indexes:
    """Number the kept nodes depth first, the callees of each in the order given.

    The extra last entry is where NO_PARENT points, and maps it to itself.
    """
    is_kept = np.zeros(len(nodes), np.int64)
    is_kept[kept] = 1
    sizes = nodes.subtree_sums(is_kept)[kept]
    numbers, next_free = [NO_PARENT] * (len(nodes) + 1), [0] * (len(nodes) + 1)
    for node, caller, size in zip(
        kept.tolist(), nodes.parent[kept].tolist(), sizes.tolist(), strict=True
    ):
        numbers[node] = number = next_free[caller]
        next_free[caller], next_free[node] = number + size, number + 1
    return np.array(numbers, np.int32)
