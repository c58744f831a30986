"""The grid: self and total time by function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ynp.v1.view_pb2 import GetGridResponse, GridRow
from ynpd.profile.model import Function
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Indexes
from ynpd.profile.tallies import Tally, tally


def grid(selection: Selection, limit: int = 0) -> GetGridResponse:
    """Return the rows by falling self time: all of them, or the first `limit`."""
    functions, stacks = selection.samples.functions, selection.samples.stacks
    amounts = tally(stacks, stacks.function, len(functions), *selection.by_stack())
    seen = amounts.seen()
    reply = GetGridResponse(coverage=selection.coverage, total_rows=len(seen))
    add_rows(
        reply.rows.add,
        amounts,
        by_self_time(amounts, seen)[: limit or None],
        functions.__getitem__,
        selection.traced,
    )
    return reply


def by_self_time(amounts: Tally, groups: Indexes) -> Indexes:
    return groups[np.lexsort((-amounts.total_ns[groups], -amounts.self_ns[groups]))]


def add_rows(
    add: Callable[..., GridRow],
    amounts: Tally,
    groups: Indexes,
    function: Callable[[int], Function],
    traced: bool = False,
) -> None:
    for group, row in zip(groups.tolist(), amounts.rows(groups), strict=True):
        named = function(group)
        if traced:
            calls = row.pop("self_samples")
            del row["total_samples"]
            row |= {"calls": calls} if named.is_code else {}
        add(**naming(named), **row, dropped=named.dropped)


def naming(function: Function) -> dict[str, Any]:
    """The fields by which every kind of row names its function."""
    return {
        "name": function.name,
        "module": function.module,
        "file": function.file,
        "line": function.line,
        "kind": function.kind,
        "opaque": function.opaque,
    }
