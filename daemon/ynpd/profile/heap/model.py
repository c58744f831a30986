"""A heap as columns: its objects, their references, dominators and best paths."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ynp.v1.heap_pb2 import HEAP_NODE_KIND_THREAD, HeapSummary

ROOT = 0
NO_CLASS = -1


@dataclass(frozen=True)
class Strings:
    """Kept as bytes, since the keys of dicts may be millions."""

    utf8: NDArray[np.uint8]
    end: NDArray[np.uint32]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        whole, end = bytearray(), np.empty(len(texts), np.uint32)
        for row, text in enumerate(texts):
            whole += text.encode(errors="backslashreplace")
            end[row] = len(whole)
        return cls(np.frombuffer(whole, np.uint8), end)

    def __len__(self) -> int:
        return len(self.end)

    def __getitem__(self, row: int) -> str:
        start = self.end[row - 1] if row else 0
        return str(self.utf8[start : self.end[row]].data, "utf-8", "replace")


@dataclass(frozen=True)
class Classes:
    """No two have the same name and module."""

    name: NDArray[np.int32]
    module: NDArray[np.int32]
    estimated: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.name)


@dataclass(frozen=True)
class Nodes:
    """In preorder of the dominator tree, so a node retains the rows from its own up to `end`.

    Siblings are in the order in which their best paths were found, so `parent` is an earlier row.
    """

    kind: NDArray[np.uint8]
    type: NDArray[np.int32]  # a row of the classes, or NO_CLASS
    name: NDArray[np.int32]
    address: NDArray[np.uint64]
    size: NDArray[np.int64]
    extra: NDArray[np.uint32]
    edges_end: NDArray[np.uint32]
    dominator: NDArray[np.int32]  # the root's is itself, as is its parent
    end: NDArray[np.int32]
    parent: NDArray[np.int32]  # the node before it on its best path
    via: NDArray[np.uint32]  # the edge from there; the root has none

    def __len__(self) -> int:
        return len(self.kind)


@dataclass(frozen=True)
class Edges:
    target: NDArray[np.int32]
    kind: NDArray[np.uint8]
    label: NDArray[np.int32]  # the index of an ITEM; else a row of the strings

    def __len__(self) -> int:
        return len(self.kind)


@dataclass(frozen=True)
class Heap:
    strings: Strings
    classes: Classes
    nodes: Nodes
    edges: Edges

    @cached_property
    def bytes_before(self) -> NDArray[np.int64]:
        """What the nodes before each row take, and at last what all do."""
        before = np.zeros(len(self.nodes) + 1, np.int64)
        np.add(self.nodes.size, self.nodes.extra, out=before[1:])
        return np.cumsum(before, out=before)

    @cached_property
    def holders(self) -> NDArray[np.intp]:
        """The nodes that are no objects."""
        return np.flatnonzero(self.nodes.kind >= HEAP_NODE_KIND_THREAD)

    def retained_bytes(self, nodes: Any) -> Any:
        """Of one node, or of each in an array."""
        return self.bytes_before[self.nodes.end[nodes]] - self.bytes_before[nodes]

    def retained_objects(self, node: int) -> int:
        end = int(self.nodes.end[node])
        first, last = self.holders.searchsorted([node, end])
        return end - node - int(last - first)

    def edges_of(self, node: int) -> slice:
        ends = self.nodes.edges_end
        return slice(int(ends[node - 1]) if node else 0, int(ends[node]))

    @property
    def totals(self) -> HeapSummary:
        """The fields of the summary that follow from the heap itself."""
        nodes = self.nodes
        estimated = np.append(self.classes.estimated, np.uint8(0)).view(np.bool_)[nodes.type]
        return HeapSummary(
            objects=len(nodes) - len(self.holders),
            references=len(self.edges),
            heap_bytes=int(nodes.size.sum()) + int(nodes.extra.sum()),
            estimated_bytes=sum(int(c.sum(where=estimated)) for c in (nodes.size, nodes.extra)),
        )
