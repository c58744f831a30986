"""The rows of the paths view: what holds the heap, a class's instances, or one object."""

import re

import numpy as np
from numpy.typing import NDArray

from ynp.v1 import heap_pb2 as pb
from ynpd.analysis.heap.native.passes import NONE
from ynpd.analysis.heap.reading import Reading, falling
from ynpd.analysis.heap.routes import find_routes
from ynpd.analysis.heap.wording import Wording
from ynpd.analysis.matching import names_qualified
from ynpd.profile.errors import BadRequest
from ynpd.profile.heap.model import ROOT, Heap

Rows = tuple[list[pb.PathRow], int]  # and how many there are without a limit

_OTHER_HOLDERS = 3
_EDGES_WEIGHED = 2000  # of those that lead to one object


def of_heap(reading: Reading, limit: int) -> Rows:
    """No byte is in two rows.

    A retainer does not retain the objects that it shares with another. They get rows of their own,
    which go on from it, so that a leak that two containers hold is not lost between them.
    """
    routes, group = find_routes(reading)
    blamed = np.zeros(len(routes), np.bool_)
    blamed[routes.retainers(routes.bytes)] = True
    for level in routes.levels():
        blamed[level] |= blamed[routes.parent[level]]
    group[~blamed[group]] = NONE
    reading.passes.run("keep_outermost", group)
    return _grouped(reading, group, len(routes), limit)


def of_class(reading: Reading, pattern: str, limit: int) -> Rows:
    """What one instance retains through another is in the row of that other, and only there."""
    pattern = pattern.strip()
    matches = [names_qualified([pattern], module, name) for name, module in reading.class_names]
    wanted = np.array([*matches, False])[reading.heap.nodes.type]
    if not wanted.any():
        cause = f"No object on the heap has a class that matches {pattern[:100]!r}."
        raise BadRequest(cause, "The classes view lists them. A glob such as '*Order*' works too.")
    routes, group = find_routes(reading)
    group[~wanted] = NONE
    return _grouped(reading, group, len(routes), limit)


def of_object(reading: Reading, subject: str, limit: int) -> Rows:
    heap, wording = reading.heap, Wording(reading)
    node = _find_object(heap, subject)
    group = np.full(len(heap.nodes), NONE, np.int32)
    group[node : heap.nodes.end[node]] = 0
    contents = reading.contents(group, 0)
    others = _other_edges(heap, node, np.flatnonzero(heap.edges.target == node))
    paths = [wording.path(node), *(wording.path(node, edge) for edge in others[: limit - 1])]
    paths.sort(key=lambda path: len(path.steps) + path.omitted_steps)
    retained = heap.retained_bytes(node)
    rows = [pb.PathRow(path=p, count=1, retained_bytes=retained, contents=contents) for p in paths]
    return rows, 1 + len(others)


def check_node(heap: Heap, node: int) -> int:
    if node >= len(heap.nodes):
        cause = f"There is no node {node}: this heap's ids end at {len(heap.nodes) - 1}."
        raise BadRequest(cause, "Take an id from the dominators view of the same snapshot.")
    return node


def _find_object(heap: Heap, subject: str) -> int:
    text = subject.strip().lower()
    if re.fullmatch(r"#?[0-9]{1,20}", text):
        address = int(text.removeprefix("#"))
        # What `id()` gives is far above any node's id.
        if address < len(heap.nodes) or not (heap.nodes.address == address).any():
            return check_node(heap, address)
    elif re.fullmatch(r"0x[0-9a-f]{1,16}", text):
        address = int(text, 16)
    else:
        cause = f"{subject[:100]!r} is neither a node's id nor an address."
        raise BadRequest(cause, "Give an id from the dominators view, or an address as 0x7f3a...")
    found = np.flatnonzero(heap.nodes.address == address)
    if not address or not len(found):
        remedy = "Give what `hex(id(x))` was in the process when the snapshot was taken."
        raise BadRequest(f"No object on the heap is at {text}.", remedy)
    return int(found[0])


def _other_edges(heap: Heap, node: int, edges: NDArray[np.intp]) -> list[int]:
    """Of the edges to a node, one from each other holder, those with exact names first."""
    if node == ROOT:
        return []
    nodes = heap.nodes
    sources = nodes.edges_end.searchsorted(edges.astype(np.uint32), "right")
    # What it retains cannot be what keeps it alive.
    outside = (sources < node) | (sources >= nodes.end[node])
    named = np.isin(
        heap.edges.kind[edges], (pb.HEAP_EDGE_KIND_ATTRIBUTE, pb.HEAP_EDGE_KIND_VARIABLE)
    )
    repeated = np.diff(sources, prepend=-1) == 0
    edges = edges[outside & (edges != nodes.via[node]) & (named | ~repeated)]
    inexact = heap.edges.kind[edges] >= pb.HEAP_EDGE_KIND_INTERNAL
    ordered: list[int] = np.append(edges[~inexact], edges[inexact]).tolist()
    return ordered


def _grouped(reading: Reading, group: NDArray[np.int32], groups: int, limit: int) -> Rows:
    heap, wording = reading.heap, Wording(reading)
    totals = reading.totals(group, groups)
    present = np.flatnonzero(totals["count"])
    retained = reading.spread(group, groups)
    shown = present[falling(retained[present], limit)].tolist()
    is_end = np.zeros(len(heap.nodes), np.bool_)
    is_end[totals["largest"][shown]] = True
    edges = np.flatnonzero(is_end[heap.edges.target])
    targets = heap.edges.target[edges]
    rows = []
    for row in shown:
        node = int(totals["largest"][row])
        others = _other_edges(heap, node, edges[targets == node][:_EDGES_WEIGHED])
        # Paths through different objects can read alike.
        holders = dict.fromkeys(wording.path(node, edge).text for edge in others[:_OTHER_HOLDERS])
        rows.append(
            pb.PathRow(
                path=wording.path(node),
                count=totals["count"][row],
                retained_bytes=retained[row],
                contents=reading.contents(group, row),
                also_held_by=holders,
            )
        )
    return rows, len(present)
