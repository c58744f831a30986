"""Finds the objects in a copy of a heap, and their references. C reads them; this guides it."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ynp_attach.cpython.runtime import Runtime
from ynp_attach.errors import AttachError, BadMemory
from ynp_attach.heap.graph import EdgeKind, Graph, HeapClass
from ynp_attach.heap.native.scan_binding import ffi, lib
from ynp_attach.heap.offsets import Offsets, offsets_of
from ynp_attach.heap.roots import Holder, Roots
from ynp_attach.heap.shapes import Shape, Shapes
from ynp_attach.heap.tracked import Ranges

_Item = TypeVar("_Item", bound=np.generic)

_SKIPS = {
    lib.SKIP_DEAD: "being freed",
    lib.SKIP_NO_OBJECT: "not an object",
    lib.SKIP_CONTENTS: "unreadable contents",
}
_UNREADABLE = HeapClass("<unreadable>", "", estimated=True)
_RENAMED = {
    "function_code": "function.__code__",
    "function_closure": "function.__closure__",
}


def scan(copy: Ranges, runtime: Runtime, roots: Roots, *, dict_keys: bool) -> Graph:
    """The graph does not refer to the copy. Raises MemoryError, or AttachError if it is too big."""
    offsets = offsets_of(runtime)
    with _Scan(copy, offsets) as running:
        running.add_roots(roots)
        del roots  # frees a word for each tracked object, unless the caller keeps them
        running.read(Shapes(copy, runtime.layout, offsets))
        return running.finish(dict_keys)


class _Scan:
    def __init__(self, copy: Ranges, offsets: Offsets) -> None:
        names = [name for name, _ in ffi.typeof("struct scan_layout").fields]
        layout = {name: offsets[_RENAMED.get(name, name)] for name in names}
        ranges = [_words(each) for each in (copy.starts, copy.ends, copy.places)]
        self._lent = list(ranges)  # C keeps pointers into these
        self._header_size = offsets["header_size"]
        self._classes: list[HeapClass] = []
        self._unreadable_types = 0
        self._scan = lib.ynp_scan_new(
            ffi.new("struct scan_layout *", layout), *ranges, len(copy.starts), copy.filled_bytes
        )
        if not self._scan:
            raise MemoryError

    def __enter__(self) -> "_Scan":
        return self

    def __exit__(self, *_: object) -> None:
        lib.ynp_scan_free(self._scan)

    def add_roots(self, roots: Roots) -> None:
        holders = list(_breadth_first(roots.holders[0]))
        for holder in holders:
            lib.ynp_scan_holder(self._scan, holder.kind, self._row(holder.name))
        inner = iter(range(1, len(holders)))
        for holder in holders:
            for kind, label, address in holder.references:
                lib.ynp_scan_hold_object(self._scan, kind, self._row(label), address)
            for _ in holder.holders:
                lib.ynp_scan_hold_node(self._scan, EdgeKind.ROOT, next(inner))
            lib.ynp_scan_end_holder(self._scan)
        lib.ynp_scan_objects(self._scan, _words(roots.tracked), len(roots.tracked))

    def read(self, shapes: Shapes) -> None:
        wanted = ffi.new("uint64_t *")
        while lib.ynp_scan_run(self._scan, wanted) == lib.SCAN_NEEDS_SHAPE:
            try:
                shape = shapes.of(wanted[0])
            except BadMemory:
                shape = Shape(_UNREADABLE, self._header_size)
                self._unreadable_types += 1
            self._add_shape(shape)

    def finish(self, dict_keys: bool) -> Graph:
        status = lib.ynp_scan_finish(self._scan, dict_keys)
        if status == lib.SCAN_NO_MEMORY:
            raise MemoryError
        if status == lib.SCAN_TOO_LARGE:
            raise AttachError(
                "The heap has more than two billion objects or references.",
                "Capture it earlier, while it is smaller.",
            )
        skipped = {reason: lib.ynp_scan_skipped(self._scan, row) for row, reason in _SKIPS.items()}
        skipped["unreadable type"] = self._unreadable_types
        strings, data_rows = self._strings(dict_keys)
        kinds = self._take(lib.NODE_KIND, np.uint8)
        names = np.zeros(len(kinds), np.int32)  # few have one, so most pages stay untouched
        names[self._take(lib.NAMED_NODE, np.int32)] = self._take(lib.NAMED_AS, np.int32)
        graph = Graph(
            strings=strings,
            classes=self._classes,
            node_kind=kinds,
            node_class=self._take(lib.NODE_CLASS, np.int32),
            node_name=names,
            node_address=self._take(lib.NODE_ADDRESS, np.uint64),
            node_size=self._take(lib.NODE_SIZE, np.int64),
            node_extra=self._take(lib.NODE_EXTRA, np.uint32),
            node_outside=self._take(lib.NODE_OUTSIDE, np.bool_),
            node_edges_end=self._take(lib.NODE_EDGES_END, np.uint32),
            edge_target=self._take(lib.EDGE_TARGET, np.int32),
            edge_kind=self._take(lib.EDGE_KIND, np.uint8),
            edge_label=self._take(lib.EDGE_LABEL, np.int32),
            skipped={reason: count for reason, count in skipped.items() if count},
        )
        if data_rows:
            keyed = np.isin(graph.edge_label, data_rows) & (graph.edge_kind == EdgeKind.ATTRIBUTE)
            graph.edge_kind[keyed] = EdgeKind.VALUE
            if not dict_keys:
                graph.edge_label[keyed] = 0
        return graph

    def _row(self, name: str) -> int:
        text = name.encode(errors="backslashreplace")
        return int(lib.ynp_scan_name(self._scan, text, len(text)))

    def _add_shape(self, shape: Shape) -> None:
        fields = [(at, kind, self._row(label)) for at, (kind, label) in shape.fields.items()]
        self._lent.append(ffi.new("struct scan_field[]", fields))
        names = [name for name, _ in ffi.typeof("struct scan_shape").fields]
        values = {name: getattr(shape, name) for name in names if not name.startswith("field")}
        values |= {"fields": self._lent[-1], "field_count": len(fields)}
        lib.ynp_scan_shape(self._scan, ffi.new("struct scan_shape *", values))
        self._classes.append(shape.heap_class)

    def _take(self, column: int, dtype: type[_Item]) -> NDArray[_Item]:
        """Each array owns its memory, so that it can be freed before the others."""
        size = ffi.new("size_t *")
        data = ffi.gc(lib.ynp_scan_take(self._scan, column, size), lib.ynp_scan_release)
        return np.frombuffer(ffi.buffer(data, size[0]), dtype) if size[0] else np.empty(0, dtype)

    def _strings(self, dict_keys: bool) -> tuple[Sequence[str], list[int]]:
        """Also return the rows that C took for attributes' names, but that are keys."""
        text = self._take(lib.TEXT_BYTES, np.uint8).tobytes()
        bounds = pairwise([0, *self._take(lib.TEXT_END, np.uint64).tolist()])
        forms = self._take(lib.TEXT_FORM, np.uint8).tolist()
        strings: list[str] = []
        data_rows = []
        for (start, end), form in zip(bounds, forms, strict=True):
            written = _written(text[start:end], form)
            if form == lib.FORM_MAYBE_NAME and not written.isidentifier():
                data_rows.append(len(strings))
                written = _key(written) if dict_keys else ""
            strings.append(written)
        return strings, data_rows


def _words(array: NDArray[np.uint64]) -> Any:
    return ffi.from_buffer("uint64_t[]", np.ascontiguousarray(array, np.uint64))


def _breadth_first(root: Holder) -> Iterator[Holder]:
    waiting = deque([root])
    while waiting:
        yield waiting[0]
        waiting.extend(waiting.popleft().holders)


def _key(text: str) -> str:
    return repr(text[: lib.MAX_KEY]) + ("..." if len(text) > lib.MAX_KEY else "")


def _written(raw: bytes, form: int) -> str:
    """A key is written as Python would, with dots after it if it was cut short."""
    if form in (lib.FORM_NAME, lib.FORM_MAYBE_NAME):
        return raw.decode(errors="replace")
    key: str | bytes = raw
    if form in (lib.FORM_STR, lib.FORM_CUT_STR):
        try:
            key = raw.decode(errors="surrogatepass")
        except UnicodeDecodeError:
            key = raw.decode(errors="replace")
    return repr(key) + ("..." if form in (lib.FORM_CUT_STR, lib.FORM_CUT_BYTES) else "")
