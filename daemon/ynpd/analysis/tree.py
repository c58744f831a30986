"""The call tree, as rows."""

from collections import defaultdict

import numpy as np

from ynp.v1.view_pb2 import GetTreeResponse
from ynpd.analysis.grid import naming
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import NO_PARENT, Stacks, sum_by


def tree(selection: Selection, limit: int = 0) -> GetTreeResponse:
    """Return the rows depth first: all of them, or the `limit` with the most total time."""
    samples = selection.samples
    by_line = samples.stacks
    nodes, moved = Stacks(by_line.parent, by_line.function, np.zeros_like(by_line.line)).interned()
    node_of_run = moved[samples.runs.stack]
    amounts = selection.weights_ns, selection.counts, samples.runs.cpu_ns
    own = [sum_by(node_of_run, amount, len(nodes)) for amount in amounts]
    totals = [nodes.subtree_sums(amount) for amount in own]

    # A caller has no less of anything than its callee and a lower index, so it sorts first.
    seen = np.flatnonzero(totals[0] | totals[1] | totals[2])
    kept = seen[np.lexsort([-total[seen] for total in reversed(totals)])][: limit or None]
    callees = defaultdict(list)
    table = np.column_stack([nodes.parent, nodes.function, *own, *totals])
    for node, (caller, *values) in zip(kept.tolist(), table[kept].tolist(), strict=True):
        callees[caller].append((node, values))

    reply = GetTreeResponse(coverage=selection.coverage, total_rows=len(seen))
    pending = [(NO_PARENT, 0, root) for root in reversed(callees[NO_PARENT])]
    while pending:
        parent, depth, (node, values) = pending.pop()
        pending += [(len(reply.rows), depth + 1, each) for each in reversed(callees[node])]
        number, self_ns, self_samples, self_cpu_ns, total_ns, total_samples, total_cpu_ns = values
        reply.rows.add(
            **naming(samples.functions[number]),
            parent=parent,
            depth=depth,
            self_ns=self_ns,
            total_ns=total_ns,
            self_samples=self_samples,
            total_samples=total_samples,
            self_cpu_ns=self_cpu_ns,
            total_cpu_ns=total_cpu_ns,
        )
    return reply
