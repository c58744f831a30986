"""The grid: self and total time by function."""

from typing import cast

import numpy as np

from ynp.v1 import common_pb2
from ynp.v1.view_pb2 import GetGridResponse
from ynpd.profile.model import Samples
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts, sum_by


def grid(selection: Selection, limit: int = 0) -> GetGridResponse:
    """Return the rows by falling self time: all of them, or the first `limit`."""
    counts, weights_ns = selection.by_stack()
    self_samples, total_samples = _self_and_total(selection.samples, counts)
    self_ns, total_ns = _self_and_total(selection.samples, weights_ns)
    seen = np.flatnonzero(total_ns | total_samples)
    order = seen[np.lexsort((-total_ns[seen], -self_ns[seen]))]

    reply = GetGridResponse(coverage=selection.coverage, total_rows=len(order))
    for index in order[: limit or None].tolist():
        function = selection.samples.functions[index]
        reply.rows.add(
            name=function.name,
            module=function.module,
            file=function.file,
            line=function.line,
            kind=cast(common_pb2.FrameKind.ValueType, function.kind),
            self_ns=int(self_ns[index]),
            total_ns=int(total_ns[index]),
            self_samples=int(self_samples[index]),
            total_samples=int(total_samples[index]),
        )
    return reply


def _self_and_total(samples: Samples, by_stack: Amounts) -> tuple[Amounts, Amounts]:
    stacks, size = samples.stacks, len(samples.functions)
    # A recursive call's time is already in that of the outermost call.
    inclusive = stacks.subtree_sums(by_stack) * stacks.outermost
    return sum_by(stacks.function, by_stack, size), sum_by(stacks.function, inclusive, size)
