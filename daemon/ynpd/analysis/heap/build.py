"""Turns what a scan found into a heap that every view can read in one pass."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ynp.v1.heap_pb2 import HEAP_EDGE_KIND_ROOT, HEAP_NODE_KIND_HOLDER
from ynpd.analysis.heap.native.passes import NO_CELL, Passes
from ynpd.profile.heap.model import NO_CLASS, Classes, Edges, Heap, Nodes, Strings

Columns = dict[str, NDArray[Any]]

CELL = ("cell", "builtins")
_HOLDERS = {2: "<native code>", 3: "<garbage>"}  # by the marks of reach.c
_OF_NODES = ("kind", "type", "name", "address", "size", "extra")


class ScannedClass(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def module(self) -> str: ...
    @property
    def estimated(self) -> bool: ...


class Scanned(Protocol):
    """The `Graph` of `ynp_attach.heap.graph`, which says what the columns mean."""

    @property
    def strings(self) -> Sequence[str]: ...
    @property
    def classes(self) -> Sequence[ScannedClass]: ...
    @property
    def node_kind(self) -> NDArray[np.uint8]: ...
    @property
    def node_class(self) -> NDArray[np.int32]: ...
    @property
    def node_name(self) -> NDArray[np.int32]: ...
    @property
    def node_address(self) -> NDArray[np.uint64]: ...
    @property
    def node_size(self) -> NDArray[np.int64]: ...
    @property
    def node_extra(self) -> NDArray[np.uint32]: ...
    @property
    def node_outside(self) -> NDArray[np.bool_]: ...
    @property
    def node_edges_end(self) -> NDArray[np.uint32]: ...
    @property
    def edge_target(self) -> NDArray[np.int32]: ...
    @property
    def edge_kind(self) -> NDArray[np.uint8]: ...
    @property
    def edge_label(self) -> NDArray[np.int32]: ...


def build_heap(graph: Scanned) -> Heap:
    """Given the only reference to the graph, it frees each column once that is replaced."""
    texts = list(graph.strings)
    classes, merged, cell = _merge_classes(graph.classes, texts)
    columns: Columns = {
        "kind": graph.node_kind,
        "type": merged[graph.node_class],
        "name": graph.node_name,
        "address": graph.node_address,
        "size": graph.node_size,
        "extra": graph.node_extra,
        "edges_end": graph.node_edges_end,
        "edge_target": graph.edge_target,
        "edge_kind": graph.edge_kind,
        "edge_label": graph.edge_label,
    }
    outside = np.ascontiguousarray(graph.node_outside, np.bool_)
    del graph
    _hold_strays(columns, outside, texts)
    strings = Strings.of(texts)
    del outside, texts
    _order_by_dominator(columns, cell)
    edges = Edges(*(columns.pop(f"edge_{name}") for name in ("target", "kind", "label")))
    return Heap(strings, classes, Nodes(**columns), edges)


def _merge_classes(
    scanned: Sequence[ScannedClass], texts: list[str]
) -> tuple[Classes, NDArray[np.int32], int]:
    """Return the distinct classes, the row among them of each scanned one, and that of cells."""
    rows: dict[tuple[str, str], int] = {}
    merged = [rows.setdefault((found.name, found.module), len(rows)) for found in scanned]
    estimated = np.zeros(len(rows), np.uint8)
    estimated[[row for row, found in zip(merged, scanned, strict=True) if found.estimated]] = 1
    names = len(texts) + 2 * np.arange(len(rows), dtype=np.int32)
    texts.extend(text for pair in rows for text in pair)
    classes = Classes(names, names + np.int32(1), estimated)
    return classes, np.array([*merged, NO_CLASS], np.int32), rows.get(CELL, NO_CELL)


def _hold_strays(columns: Columns, outside: NDArray[np.bool_], texts: list[str]) -> None:
    """Add the holders through which the root reaches every node."""
    nodes = len(outside)
    marks = np.zeros(nodes, np.uint8)
    Passes(NO_CELL, **columns).run("find_strays", outside, marks)
    strays = {name: np.flatnonzero(marks == mark) for mark, name in _HOLDERS.items()}
    strays = {name: held for name, held in strays.items() if len(held)}
    if not strays:
        return

    def extend(name: str, before: Any, after: Any) -> None:
        old = columns[name]
        parts = np.asarray(before, old.dtype), old, np.asarray(after, old.dtype)
        columns[name] = np.concatenate(parts)

    added, targets = np.arange(len(strays)), np.concatenate(list(strays.values()))
    values: dict[str, Any] = {
        "kind": HEAP_NODE_KIND_HOLDER,
        "type": NO_CLASS,
        "name": len(texts) + added,
    }
    texts.extend(strays)
    for name in _OF_NODES:
        extend(name, [], np.broadcast_to(values.get(name, 0), len(added)))
    counts = np.cumsum([len(held) for held in strays.values()])
    extend("edges_end", [], len(columns["edge_kind"]) + counts)
    columns["edges_end"] += len(added)  # the root's new edges come first
    extend("edge_target", nodes + added, targets)
    for name, value in ("edge_kind", HEAP_EDGE_KIND_ROOT), ("edge_label", 0):
        extend(name, np.full(len(added), value), np.full(len(targets), value))


def _order_by_dominator(columns: Columns, cell: int) -> None:
    """Add the dominators and best paths, and put the nodes and their edges in preorder."""
    passes, nodes = Passes(cell, **columns), len(columns["kind"])
    dominator, found, parent, row, end = (np.empty(nodes, np.int32) for _ in range(5))
    old_via, via, edges_end = (np.empty(nodes, np.uint32) for _ in range(3))
    edge_order = np.empty(len(columns["edge_kind"]), np.uint32)
    passes.run("find_dominators", dominator)
    passes.run("find_paths", found, parent, old_via)
    passes.run("find_rows", found, dominator, row, end)
    order = found
    order[row] = np.arange(nodes, dtype=np.int32)
    passes.run("order_edges", order, edge_order, edges_end, old_via, via)
    columns |= {"dominator": dominator, "parent": parent, "via": via}
    columns |= {"edges_end": edges_end, "end": end}
    del passes, dominator, parent, via, old_via

    for name in "edge_target", "edge_kind", "edge_label":
        columns[name] = columns[name][edge_order]
    del edge_order
    for name in "edge_target", "dominator", "parent":
        columns[name] = row[columns[name]]
    del row
    for name in *_OF_NODES, "dominator", "parent", "via":
        columns[name] = columns[name][order]
