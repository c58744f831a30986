"""The rows of a diff of two heaps: the change by class, and by retainer."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ynp.v1.heap_pb2 import HeapDiffRow
from ynpd.analysis.heap.reading import Reading, falling
from ynpd.analysis.heap.routes import Routes, find_routes
from ynpd.analysis.heap.wording import Wording

_FROM_EITHER = ("key", "depth", "first", "scope", "named", "folded")


def by_class(old: Reading, new: Reading) -> list[HeapDiffRow]:
    """The classes that changed."""
    sums: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(lambda: [(0, 0), (0, 0)])
    for side, reading in enumerate((old, new)):
        totals = reading.totals(reading.heap.nodes.type, len(reading.class_names))
        for name, pair in zip(
            reading.class_names, totals[["count", "shallow"]].tolist(), strict=True
        ):
            sums[name][side] = pair
    rows = [
        HeapDiffRow(
            name=name,
            module=module,
            old_count=before[0],
            old_bytes=before[1],
            new_count=after[0],
            new_bytes=after[1],
        )
        for (name, module), (before, after) in sums.items()
        if before != after
    ]
    return sorted(rows, key=lambda row: (-abs(row.new_bytes - row.old_bytes), row.name, row.module))


def by_retainer(old: Reading, new: Reading, limit: int) -> tuple[list[HeapDiffRow], int]:
    """Return the rows, and how many there are without a limit.

    The retainers are chosen by where the change is, and not by what is large in either heap.
    """
    sides = [find_routes(reading)[0] for reading in (old, new)]

    def joined(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(routes, name) for routes in sides])

    # The root's key is 0, so it stays first. A route of both heaps is worded from the old one.
    key, source, merged = np.unique(joined("key"), return_index=True, return_inverse=True)
    places = np.split(merged, [len(sides[0])])
    objects, sizes = np.zeros((2, 2, len(key)), np.int64)
    parents = []
    for side, (routes, place) in enumerate(zip(sides, places, strict=True)):
        objects[side, place], sizes[side, place] = routes.objects, routes.bytes
        parents.append(place[routes.parent])
    both = Routes(
        parent=np.concatenate(parents)[source],
        objects=objects.max(axis=0),
        bytes=abs(sizes[1] - sizes[0]),
        **{name: joined(name)[source] for name in _FROM_EITHER},
    )
    old_count, new_count, old_bytes, new_bytes = map(both.held, (*objects, *sizes))
    blamed = both.retainers(both.bytes)
    blamed = blamed[((old_bytes != new_bytes) | (old_count != new_count))[blamed]]

    def text(route: int) -> str:
        side = int(source[route] >= len(sides[0]))
        routes, row = sides[side], int(source[route]) - side * len(sides[0])
        wording, steps = Wording((old, new)[side], general=True), []
        while row:
            steps.append(wording.step(int(routes.first[row])))
            row = routes.parent[row]
        return wording.text(reversed(steps))

    rows = [
        HeapDiffRow(
            name=text(route),
            old_count=old_count[route],
            new_count=new_count[route],
            old_bytes=old_bytes[route],
            new_bytes=new_bytes[route],
        )
        for route in blamed[falling(abs(new_bytes - old_bytes)[blamed], limit)]
    ]
    return rows, len(blamed)
