"""Turns a heap into the `heap/` members of a snapshot and back, trusting none of them."""

import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ynp.v1 import heap_pb2 as pb
from ynpd.profile.archive import Damaged, check_limit, find_member, limits_of, open_archive
from ynpd.profile.errors import NotRecorded
from ynpd.profile.heap.model import NO_CLASS, ROOT, Classes, Edges, Heap, Nodes, Strings

Columns = dict[str, NDArray[Any]]

TABLES = {
    "text": {"utf8": "u1"},
    "strings": {"end": "<u4"},
    "classes": {"name": "<i4", "module": "<i4", "estimated": "u1"},
    "nodes": {
        "kind": "u1",
        "type": "<i4",
        "name": "<i4",
        "address": "<u8",
        "size": "<i8",
        "extra": "<u4",
        "edges_end": "<u4",
        "dominator": "<i4",
        "end": "<i4",
        "parent": "<i4",
        "via": "<u4",
    },
    "edges": {"target": "<i4", "kind": "u1", "label": "<i4"},
}
LIMITS = {
    "text": (2_000_000_000, "bytes of names"),
    "strings": (200_000_000, "names"),
    "classes": (2_000_000, "classes"),
    "nodes": (200_000_000, "objects"),
    "edges": (1_000_000_000, "references"),
}
# These rise with the row, so their differences pack many times smaller and faster.
_DIFFERENCES = {
    "strings.end",
    "edges.target",
    *(f"nodes.{name}" for name in ("address", "edges_end", "dominator", "end", "parent", "via")),
}
_PIECE = 1 << 18  # rows at a time, so that no column is held twice
_MAX_BYTES = 2.0**62


def write_heap(heap: Heap, file: IO[bytes]) -> None:
    """Write a zip of the heap's members alone. One past the limits is refused before any write."""
    tables: dict[str, Columns] = {
        "text": {"utf8": heap.strings.utf8},
        "strings": {"end": heap.strings.end},
        "classes": vars(heap.classes),
        "nodes": vars(heap.nodes),
        "edges": vars(heap.edges),
    }
    with limits_of("The heap"):
        for table, columns in tables.items():
            check_limit(len(next(iter(columns.values()))), *LIMITS[table])
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for table, types in TABLES.items():
            for name, dtype in types.items():
                _write_column(zipped, f"{table}.{name}", np.asarray(tables[table][name], dtype))


def read_heap(path: Path) -> tuple[Heap, pb.HeapSummary]:
    """Read and validate a snapshot's heap, or raise BadSnapshot or NotRecorded."""
    with open_archive(path) as (zipped, manifest):
        if not manifest.HasField("heap"):
            remedy = "Take one with `ynp heap PID` or `ynp capture SESSION --memory`."
            raise NotRecorded(f"{path.name} holds no memory snapshot.", remedy)
        rows = {table: _count_rows(zipped, table) for table in TABLES}
        if not 0 < rows["nodes"] > manifest.heap.objects or not rows["strings"]:
            raise Damaged("its heap has fewer rows than the manifest says")
        tables = {
            table: {
                name: _read_column(zipped, f"{table}.{name}", np.empty(rows[table], dtype))
                for name, dtype in types.items()
            }
            for table, types in TABLES.items()
        }
        heap = Heap(
            Strings(**tables["text"], **tables["strings"]),
            Classes(**tables["classes"]),
            Nodes(**tables["nodes"]),
            Edges(**tables["edges"]),
        )
        _check_values(heap)
        _check_trees(heap)
        totals = heap.totals
        for field in "objects", "references", "heap_bytes", "estimated_bytes":
            if getattr(totals, field) != getattr(manifest.heap, field):
                raise Damaged(f"its heap and its manifest disagree on {field}")
        return heap, manifest.heap


def _write_column(zipped: zipfile.ZipFile, name: str, column: NDArray[Any]) -> None:
    with zipped.open(f"heap/{name}", "w", force_zip64=column.nbytes > 1 << 30) as stream:
        for start in range(0, len(column), _PIECE):
            piece = column[start : start + _PIECE]
            if name in _DIFFERENCES:
                before = column[start - 1 : start] if start else np.zeros(1, column.dtype)
                piece = np.diff(piece, prepend=before)
            stream.write(piece.tobytes())


def _count_rows(zipped: zipfile.ZipFile, table: str) -> int:
    rows = None
    for name, dtype in TABLES[table].items():
        member = find_member(zipped, f"heap/{table}.{name}")
        width = np.dtype(dtype).itemsize
        rows = member.file_size // width if rows is None else rows
        check_limit(rows, *LIMITS[table])
        if member.file_size != rows * width:
            raise Damaged(f"{member.filename} has the wrong length")
    return rows or 0


def _read_column(zipped: zipfile.ZipFile, name: str, column: NDArray[Any]) -> NDArray[Any]:
    with zipped.open(f"heap/{name}") as stream:
        for start in range(0, len(column), _PIECE):
            piece = column[start : start + _PIECE]
            data = stream.read(piece.nbytes)
            if len(data) != piece.nbytes:
                raise Damaged(f"heap/{name} is cut short")
            piece[:] = np.frombuffer(data, column.dtype)
    if name in _DIFFERENCES:
        np.cumsum(column, dtype=column.dtype, out=column)
    return column


def _require(sound: Any, name: str) -> None:
    if not np.all(sound):
        raise Damaged(f"heap/{name} holds a value that is out of range")


def _within(column: NDArray[Any], least: float, below: float) -> bool:
    return not len(column) or least <= int(column.min()) <= int(column.max()) < below


def _rises_to(ends: NDArray[np.uint32], last: int) -> bool:
    return bool(ends[-1] == last and (ends[:-1] <= ends[1:]).all())


def _check_values(heap: Heap) -> None:
    strings, classes, nodes, edges = heap.strings, heap.classes, heap.nodes, heap.edges
    _require(_rises_to(strings.end, len(strings.utf8)), "strings.end")
    _require(_within(classes.name, 0, len(strings)), "classes.name")
    _require(_within(classes.module, 0, len(strings)), "classes.module")
    _require(_within(classes.estimated, 0, 2), "classes.estimated")
    _require(_within(nodes.kind, 1, len(pb.HeapNodeKind.keys())), "nodes.kind")
    _require(nodes.kind[ROOT] == pb.HEAP_NODE_KIND_HOLDER, "nodes.kind")
    _require(_within(nodes.type, NO_CLASS, len(classes)), "nodes.type")
    _require((nodes.type == NO_CLASS) == (nodes.kind >= pb.HEAP_NODE_KIND_THREAD), "nodes.type")
    _require(_within(nodes.name, 0, len(strings)), "nodes.name")
    _require(nodes.size.min() >= 0 and nodes.size.sum(dtype=float) < _MAX_BYTES, "nodes.size")
    _require(_rises_to(nodes.edges_end, len(edges)), "nodes.edges_end")
    _require(_within(edges.target, 0, len(nodes)), "edges.target")
    _require(_within(edges.kind, 1, len(pb.HeapEdgeKind.keys())), "edges.kind")
    _require(_within(edges.label, 0, 1 << 31), "edges.label")
    _require((edges.label < len(strings)) | (edges.kind == pb.HEAP_EDGE_KIND_ITEM), "edges.label")


def _check_trees(heap: Heap) -> None:
    """The C passes of the views rely on these."""
    nodes = heap.nodes
    _require(nodes.dominator[ROOT] == ROOT, "nodes.dominator")
    _require(nodes.parent[ROOT] == ROOT, "nodes.parent")
    _require(nodes.end[ROOT] == len(nodes), "nodes.end")
    _require(nodes.via[ROOT] == 0, "nodes.via")
    for start in range(1, len(nodes), _PIECE):
        piece = slice(start, start + _PIECE)
        dominator, end = nodes.dominator[piece], nodes.end[piece]
        parent, via = nodes.parent[piece], nodes.via[piece]
        row = np.arange(start, start + len(end))
        _require((dominator >= 0) & (dominator < row), "nodes.dominator")
        above = nodes.end[dominator]
        _require((row < end) & (end <= above), "nodes.end")
        # A subtree starts with a child of its top, and is followed by a sibling or by nothing.
        following = np.minimum(row + 1, len(nodes) - 1)
        _require((end == row + 1) | (nodes.dominator[following] == row), "nodes.dominator")
        following = np.minimum(end, len(nodes) - 1)
        _require((end == above) | (nodes.dominator[following] == dominator), "nodes.dominator")
        _require((dominator <= parent) & (parent < row), "nodes.parent")
        first = np.where(parent, nodes.edges_end[parent - 1], 0)
        _require((first <= via) & (via < nodes.edges_end[parent]), "nodes.via")
        _require(heap.edges.target[via] == row, "nodes.via")
