"""The call tree, as rows."""

import numpy as np

from ynp.v1.common_pb2 import CLOCK_CPU
from ynp.v1.view_pb2 import GetTreeResponse, TreeRow
from ynpd.analysis.grid import naming
from ynpd.analysis.nodes import by_function, outline
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts, Indexes, sum_by


def tree(selection: Selection, limit: int = 0) -> GetTreeResponse:
    """Return the rows depth first: all of them, or the `limit` with the most total time."""
    samples, traced = selection.samples, selection.traced
    nodes, moved = by_function(samples.stacks)
    node_of_run = moved[samples.runs.stack]
    amounts = selection.weights_ns, selection.counts, samples.runs.cpu_ns
    own = [sum_by(node_of_run, amount, len(nodes)) for amount in amounts]
    totals = [nodes.subtree_sums(amount) for amount in own]
    rows = outline(nodes, totals, limit)
    function = nodes.function[rows.node]
    columns: list[Indexes | Amounts] = [function, rows.parent, rows.depth]
    columns += [column[rows.node] for column in (*own, *totals)]

    # Copying a row and assigning to it takes a third of the time of `add` with keywords.
    used = {number: samples.functions[number] for number in np.unique(function).tolist()}
    named = {number: TreeRow(**naming(f), dropped=f.dropped) for number, f in used.items()}
    reply = GetTreeResponse(
        coverage=selection.coverage,
        total_rows=rows.total_rows,
        cpu_unknown=traced and selection.coverage.clock != CLOCK_CPU,
    )
    add = reply.rows.add
    for values in zip(*(column.tolist() for column in columns), strict=True):
        row = add()
        row.CopyFrom(named[values[0]])
        row.parent, row.depth = values[1:3]
        row.self_ns, count, row.self_cpu_ns = values[3:6]
        row.total_ns, total_count, row.total_cpu_ns = values[6:]
        if not traced:
            row.self_samples, row.total_samples = count, total_count
        elif used[values[0]].is_code:
            row.calls = count
    return reply
