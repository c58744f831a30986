"""The rows of the dominators view: the part of a subtree that retains most."""

import heapq
from dataclasses import dataclass, field

from ynp.v1.heap_pb2 import DominatorRow
from ynpd.analysis.heap.reading import Reading, falling
from ynpd.analysis.heap.wording import Wording


@dataclass(slots=True)
class _Branch:
    row: DominatorRow
    waiting: list[int]  # children that may yet get a row, the largest last
    shown: list["_Branch"] = field(default_factory=list)


def subtree(reading: Reading, top: int, limit: int, depth: int) -> list[DominatorRow]:
    heap, wording = reading.heap, Wording(reading)
    branches: list[_Branch] = []
    offers: list[tuple[int, int]] = []  # the next child of each branch, by falling size

    def offer(branch: int) -> None:
        if waiting := branches[branch].waiting:
            heapq.heappush(offers, (-int(heap.retained_bytes(waiting[-1])), branch))

    def add(node: int, level: int) -> _Branch:
        children = reading.passes.listed("list_children", node)
        sizes = heap.retained_bytes(children)
        row = DominatorRow(
            node=reading.node(node),
            depth=level,
            via=wording.via(node),
            children=len(children),
            omitted_children=len(children),
            omitted_bytes=sizes.sum(),
        )
        largest = [] if depth and level == depth else falling(sizes, limit - len(branches))
        branches.append(_Branch(row, children[largest[::-1]].tolist()))
        offer(len(branches) - 1)
        return branches[-1]

    pending = [add(top, 0)]
    while offers and len(branches) < limit:
        _, index = heapq.heappop(offers)
        above = branches[index]
        child = add(above.waiting.pop(), above.row.depth + 1)
        above.shown.append(child)
        above.row.omitted_children -= 1
        above.row.omitted_bytes -= child.row.node.retained_bytes
        offer(index)

    rows = []
    while pending:
        branch = pending.pop()
        rows.append(branch.row)
        pending.extend(reversed(branch.shown))
    return rows
