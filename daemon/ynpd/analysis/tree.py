"""The call tree, as rows."""

import numpy as np

from ynp.v1.common_pb2 import CLOCK_CPU
from ynp.v1.view_pb2 import GetTreeResponse, TreeRow
from ynpd.analysis.nodes import by_function, outline
from ynpd.analysis.rows import naming
from ynpd.analysis.wire import extend_rows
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
    own_ns, own_count, own_cpu_ns = (column[rows.node] for column in own)
    total_ns, total_count, total_cpu_ns = (column[rows.node] for column in totals)
    columns: dict[str, Indexes | Amounts] = {
        "parent": rows.parent,
        "depth": rows.depth,
        "self_ns": own_ns,
        "total_ns": total_ns,
        "self_cpu_ns": own_cpu_ns,
        "total_cpu_ns": total_cpu_ns,
    }
    if traced:
        columns["calls"] = own_count
    else:
        columns |= {"self_samples": own_count, "total_samples": total_count}

    used = {number: samples.functions[number] for number in np.unique(function).tolist()}
    named = {number: TreeRow(**naming(f), dropped=f.dropped) for number, f in used.items()}
    reply = GetTreeResponse(
        coverage=selection.coverage,
        total_rows=rows.total_rows,
        cpu_unknown=traced and selection.coverage.clock != CLOCK_CPU,
    )
    extend_rows(reply, named, function, columns)
    if traced:
        uncalled = [number for number, f in used.items() if not f.is_code]
        for index in np.flatnonzero(np.isin(function, uncalled)).tolist():
            reply.rows[index].ClearField("calls")
    return reply
