"""Writes functions and their amounts as the rows and frames of replies."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ynp.v1.common_pb2 import FrameKind
from ynp.v1.process_pb2 import StackFrame
from ynp.v1.view_pb2 import GridRow
from ynpd.profile.model import Function
from ynpd.profile.stacks import Indexes
from ynpd.profile.tallies import Tally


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


def stack_frame(function: Function, line: int) -> StackFrame:
    return StackFrame(
        function=function.name,
        module=function.module,
        file=function.file,
        line=line,
        kind=cast(FrameKind.ValueType, function.kind),
        opaque=function.opaque,
    )
