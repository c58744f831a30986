"""Routes: a heap's best paths, with those that differ only in indexes and keys as one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ynp.v1 import heap_pb2 as pb
from ynpd.analysis.heap.reading import Reading
from ynpd.profile.heap.model import ROOT

# `struct route` of routes.c
_ROUTE = np.dtype(
    [
        *((name, "u8") for name in ("key", "step")),
        *((name, "i8") for name in ("bytes", "objects")),
        *((name, "i4") for name in ("parent", "depth", "first", "folded")),
    ]
)
_SCOPES = (
    *(pb.HEAP_NODE_KIND_MODULE, pb.HEAP_NODE_KIND_THREAD),
    *(pb.HEAP_NODE_KIND_FRAME, pb.HEAP_NODE_KIND_HOLDER),
)
_NAMED = (
    *(pb.HEAP_EDGE_KIND_ATTRIBUTE, pb.HEAP_EDGE_KIND_VARIABLE),
    *(pb.HEAP_EDGE_KIND_INTERNAL, pb.HEAP_EDGE_KIND_ROOT),
)
_MAX_NAMES = 5000  # a module with more is itself a container
_NEGLIGIBLE = 1 / 2000  # of the whole
_LARGE, _MOST = 0.15, 0.75  # of a route


@dataclass(frozen=True)
class Routes:
    """A tree, with a row for each route. Row 0 is the root's."""

    key: NDArray[np.uint64]  # the same for the same route in any heap
    parent: NDArray[Any]
    depth: NDArray[np.int32]
    first: NDArray[np.int32]  # a node at its end
    scope: NDArray[np.bool_]  # it ends at a module, thread, frame or holder
    named: NDArray[np.bool_]  # its last step has a name
    folded: NDArray[np.bool_]  # it ends at namespaces or cells, which paths leave out
    objects: NDArray[np.int64]  # at its end
    bytes: NDArray[np.int64]  # what those take themselves

    def __len__(self) -> int:
        return len(self.key)

    def levels(self) -> list[NDArray[np.intp]]:
        return [np.flatnonzero(self.depth == n) for n in range(1, int(self.depth.max()) + 1)]

    def held(self, amounts: NDArray[np.int64]) -> NDArray[np.int64]:
        """Each route's amount, with those of the routes that go on from it."""
        sums = amounts.copy()
        for level in reversed(self.levels()):
            np.add.at(sums, self.parent[level], sums[level])
        return sums

    def retainers(self, amounts: NDArray[np.int64]) -> NDArray[np.intp]:
        """The routes to blame for the amounts: each is the last name before they fan out."""
        weight, objects = self.held(amounts), self.held(self.objects)
        above = weight[self.parent]
        # Ten lists of a million each fan out later. A million lists of ten have done so.
        narrow = self.objects**2 <= objects
        large = narrow & (weight >= _LARGE * above) & (weight > _NEGLIGIBLE * weight[ROOT])
        passed = self.scope & (np.bincount(self.parent, minlength=len(self)) <= _MAX_NAMES)
        passed[ROOT] = True
        explained = np.zeros_like(weight)
        levels = self.levels()
        for level in reversed(levels):
            passed[level] |= explained[level] > _MOST * weight[level]
            leads = level[large[level] & (self.named[level] | passed[level])]
            np.add.at(explained, self.parent[leads], weight[leads])
        passed &= self.scope | narrow
        for level in levels:
            passed[level] &= passed[self.parent[level]]
        return np.flatnonzero(passed[self.parent] & ~passed & ~self.folded)


def find_routes(reading: Reading) -> tuple[Routes, NDArray[np.int32]]:
    """Return the routes, and that of each node."""
    nodes, edges = reading.heap.nodes, reading.heap.edges
    route_of, rows = np.empty(len(nodes), np.int32), np.zeros(len(nodes), _ROUTE)
    rows = rows[: reading.passes.run("find_routes", route_of, rows)]
    first = rows["first"]
    kind = np.append(pb.HEAP_EDGE_KIND_ROOT, edges.kind[nodes.via[first[1:]]])
    routes = Routes(
        scope=np.isin(nodes.kind[first], _SCOPES) & (kind == pb.HEAP_EDGE_KIND_ROOT),
        named=np.isin(kind, _NAMED),
        folded=rows["folded"] != 0,
        **{name: rows[name] for name in ("key", "parent", "depth", "first", "objects", "bytes")},
    )
    return routes, route_of
