"""Lists the objects that the garbage collector tracks, in a copy of a process's memory."""

import functools
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from cffi import FFI
from numpy.typing import NDArray

from ynp_attach.cpython.layout import ABSENT, Layout
from ynp_attach.cpython.runtime import Runtime
from ynp_attach.errors import BadMemory, UnsupportedPython
from ynp_attach.process.memory import Memory, read_int

_GENERATIONS = 3
_LINKS = 16  # sizeof(PyGC_Head)
_LINK_FLAGS = 3
_HAVE_GC, _IS_TYPE = 1 << 14, 1 << 31  # of tp_flags, in the stable ABI
_MAX_STACK = 16 << 20


class Torn(Exception):
    """The process was stopped in the middle of a change. Another moment may serve."""


class Ranges(Memory, Protocol):
    """A copy, whose bytes from `starts[i]` to `ends[i]` are at our own address `places[i]`."""

    @property
    def starts(self) -> NDArray[np.uint64]: ...
    @property
    def ends(self) -> NDArray[np.uint64]: ...
    @property
    def places(self) -> NDArray[np.uint64]: ...
    @property
    def filled_bytes(self) -> int:
        """At most this many are not zero."""


def tracked_objects(
    copy: Ranges, runtime: Runtime, interpreters: Sequence[int], pthreads: Sequence[int]
) -> NDArray[np.uint64]:
    """Return their addresses. The main interpreter is first; `pthreads` lacks the first thread."""
    layout = runtime.layout
    walker = _Walker(copy)
    if layout.gc_generations == ABSENT:
        return walker.pages(layout, read_int(copy, interpreters[0] + layout.interp_modules))
    if layout.interp_gc == ABSENT:
        collectors = [runtime.address + layout.runtime_gc]
    else:
        collectors = [interpreter + layout.interp_gc for interpreter in interpreters]
    offsets = [layout.gc_generations + n * layout.gc_generation_size for n in range(_GENERATIONS)]
    heads = [each + offset for each in collectors for offset in [*offsets, layout.gc_permanent]]
    found = [walker.lists(heads)]
    if not any(read_int(copy, each + layout.gc_collecting, 4) for each in collectors):
        return found[0]
    # A collection moves objects to lists whose heads are its own local variables.
    seen = [walker.heads(*stack) for stack in _stacks(copy, pthreads)]
    local = np.setdiff1d(np.concatenate(seen), np.array(heads, np.uint64))
    # A mapping may hold objects below a stack, and a member of a list looks like its head.
    while len(local := local[~np.isin(local + np.uint64(_LINKS), found[-1])]):
        head, local = int(local[-1]), local[:-1]
        found.append(walker.lists([head] if _leads_objects(copy, layout, head) else []))
    return np.concatenate(found)


def _stacks(copy: Ranges, pthreads: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The first thread's stack is the highest mapping. The others' end at their pthread_t."""
    tops = sorted({int(copy.ends[-1]), *(pthread & ~7 for pthread in pthreads)} - {0})
    for below, top in zip([0, *tops], tops, strict=False):
        index = np.searchsorted(copy.starts, np.uint64(top)) - 1
        if index >= 0 and top <= int(copy.ends[index]):
            yield max(int(copy.starts[index]), top - _MAX_STACK, below), top


def _leads_objects(memory: Memory, layout: Layout, head: int) -> bool:
    """Other C code links its lists in the same way."""
    try:
        first = (read_int(memory, head) & ~_LINK_FLAGS) + _LINKS
        type_ = read_int(memory, first + layout.object_type)
        metatype = read_int(memory, type_ + layout.object_type)
        return bool(
            read_int(memory, type_ + layout.type_flags) & _HAVE_GC
            and read_int(memory, metatype + layout.type_flags) & _IS_TYPE
        )
    except BadMemory:
        return False


class _Walker:
    def __init__(self, copy: Ranges) -> None:
        self._ffi, self._lib = ffi, _ = _library()
        self._columns = [
            ffi.from_buffer("uint64_t[]", each) for each in (copy.starts, copy.ends, copy.places)
        ]
        self._ranges = ffi.new("struct ynp_ranges *", [*self._columns, len(copy.starts)])

    def lists(self, heads: Sequence[int]) -> NDArray[np.uint64]:
        def walk(found: Any) -> None:
            if not all(self._lib.ynp_tracked_list(self._ranges, head, found) for head in heads):
                raise Torn("a list of the garbage collector was being changed")

        return self._collect(walk)

    def heads(self, start: int, end: int) -> NDArray[np.uint64]:
        return self._collect(
            functools.partial(self._lib.ynp_tracked_heads, self._ranges, start, end)
        )

    def pages(self, layout: Layout, any_dict: int) -> NDArray[np.uint64]:
        names = (name for name, _ in self._ffi.typeof("struct ynp_mimalloc").fields)
        fields = self._ffi.new("struct ynp_mimalloc *", {n: getattr(layout, n) for n in names})

        def walk(found: Any) -> None:
            if not self._lib.ynp_tracked_pages(self._ranges, fields, any_dict, found):
                raise UnsupportedPython(
                    "The allocator of this free-threaded build is not laid out as we know it.",
                    "Run the program on a standard build, or upgrade ynpd.",
                )

        return self._collect(walk)

    def _collect(self, walk: Callable[[Any], None]) -> NDArray[np.uint64]:
        """Walk once to count, and again to fill."""
        ffi = self._ffi
        counted = ffi.new("struct ynp_tracked *")
        walk(counted)
        addresses = np.empty(counted.count, np.uint64)
        if counted.count:
            buffer = ffi.from_buffer("uint64_t[]", addresses)
            walk(ffi.new("struct ynp_tracked *", [buffer, counted.count, 0]))
        return addresses


@functools.cache
def _library() -> tuple[Any, Any]:
    ffi = FFI()
    ffi.cdef((Path(__file__).with_name("native") / "collector_api.h").read_text())
    library = find_spec("ynp_attach.heap.native.libynp_heap")
    if library is None or library.origin is None:
        raise ImportError("the heap's C library is not built: install the package with pip")
    return ffi, ffi.dlopen(library.origin)
