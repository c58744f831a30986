"""What the views share: a heap's names, its passes, and sums over groups of its nodes."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ynp.v1 import heap_pb2 as pb
from ynpd.analysis.heap.build import CELL
from ynpd.analysis.heap.native.passes import NO_CELL, Passes
from ynpd.profile.heap.model import NO_CLASS, Heap

# `struct total` of sums.c
_TOTAL = np.dtype(
    [(n, "i8") for n in ("count", "shallow", "retained", "largest", "largest_bytes", "covered")]
)
_CONTENTS = 3


class Reading:
    def __init__(self, heap: Heap) -> None:
        self.heap = heap
        strings, classes = heap.strings, heap.classes
        self.class_names = [
            (strings[name], strings[module])
            for name, module in zip(classes.name.tolist(), classes.module.tolist(), strict=True)
        ]
        self.cell = self.class_names.index(CELL) if CELL in self.class_names else NO_CELL

    @cached_property
    def passes(self) -> Passes:
        heap = self.heap
        return Passes(
            self.cell,
            **vars(heap.nodes),
            **{f"edge_{name}": column for name, column in vars(heap.edges).items()},
            bytes_before=heap.bytes_before,
            class_name=heap.classes.name,
            text=heap.strings.utf8,
            text_end=heap.strings.end,
        )

    def totals(self, group: NDArray[np.int32], groups: int) -> NDArray[Any]:
        """Each node has a group below `groups`, or NONE."""
        totals = np.zeros(groups, _TOTAL)
        self.passes.run("sum_groups", group, totals)
        return totals

    def spread(self, group: NDArray[np.int32], groups: int) -> NDArray[np.int64]:
        """Put each node in the group of the nearest member that retains it; return their bytes."""
        sizes = np.zeros(groups, np.int64)
        self.passes.run("spread_groups", self.heap.nodes.dominator, group, sizes)
        return sizes

    def contents(self, group: NDArray[np.int32], wanted: int) -> list[pb.ClassRow]:
        """The classes that take most of one group."""
        count, shallow = np.zeros((2, len(self.class_names)), np.int64)
        self.passes.run("sum_contents", group, wanted, count, shallow)
        rows = [row for row in falling(shallow, _CONTENTS) if count[row]]
        return [self.class_row(row, count[row], shallow[row]) for row in rows]

    def class_row(self, row: int, count: int, shallow: int, retained: int = 0) -> pb.ClassRow:
        name, module = self.class_names[row]
        return pb.ClassRow(
            name=name,
            module=module,
            count=count,
            shallow_bytes=shallow,
            retained_bytes=retained,
            estimated=bool(self.heap.classes.estimated[row]),
        )

    def node(self, node: int) -> pb.HeapNode:
        heap, nodes = self.heap, self.heap.nodes
        message = pb.HeapNode(
            id=node,
            kind=nodes.kind.item(node),  # type: ignore[arg-type]
            name=heap.strings[nodes.name[node]],
            address=nodes.address[node],
            shallow_bytes=nodes.size[node],
            retained_bytes=heap.retained_bytes(node),
            retained_objects=heap.retained_objects(node),
        )
        if (row := nodes.type[node]) != NO_CLASS:
            message.class_name, message.class_module = self.class_names[row]
            message.estimated = bool(heap.classes.estimated[row])
        return message


def falling(values: NDArray[Any], limit: int) -> list[int]:
    """Where the `limit` largest values are, largest first; of equal ones, the earlier."""
    rows = np.arange(len(values))
    if 0 < limit < len(values):
        least = np.partition(values, -limit)[-limit]
        rows = np.append(np.flatnonzero(values > least), np.flatnonzero(values == least)[:limit])
    ordered: list[int] = rows[np.argsort(-values[rows], kind="stable")][: limit or None].tolist()
    return ordered
