"""The rows of the dominators view: the part of a subtree that retains most."""

import heapq
from dataclasses import dataclass, field

from ynp.v1.heap_pb2 import DominatorRow
from ynpd.analysis.heap.reading import Reading, falling
from ynpd.analysis.heap.wording import Wording

_REPEATS = 3  # of one step, after which a chain goes on only if nothing else is left to show
_LOOKED_BACK = 12


@dataclass(slots=True)
class _Branch:
    row: DominatorRow
    steps: tuple[tuple[str, str], ...]  # the last ones to it, each with the class it leads to
    waiting: list[int]  # children that may yet get a row, the largest last
    shown: list["_Branch"] = field(default_factory=list)


def subtree(reading: Reading, top: int, limit: int, depth: int) -> list[DominatorRow]:
    heap, wording = reading.heap, Wording(reading)
    branches: list[_Branch] = []
    offers: list[tuple[bool, int, int]] = []  # the next child of each branch, by falling size

    def offer(branch: int) -> None:
        if waiting := branches[branch].waiting:
            steps = branches[branch].steps
            is_chain = steps.count(steps[-1]) >= _REPEATS
            heapq.heappush(offers, (is_chain, -int(heap.retained_bytes(waiting[-1])), branch))

    def add(node: int, level: int, steps: tuple[tuple[str, str], ...]) -> _Branch:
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
        steps = (*steps[-_LOOKED_BACK:], (row.via, row.node.class_name))
        branches.append(_Branch(row, steps, children[largest[::-1]].tolist()))
        offer(len(branches) - 1)
        return branches[-1]

    pending = [add(top, 0, ())]
    while offers and len(branches) < limit:
        *_, index = heapq.heappop(offers)
        above = branches[index]
        child = add(above.waiting.pop(), above.row.depth + 1, above.steps)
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
