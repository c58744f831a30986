"""What a scan of a heap finds: objects, the references between them, and names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

ROOT = 0


class NodeKind(IntEnum):
    """The values are those of `HeapNodeKind` in heap.proto."""

    OBJECT = 1
    MODULE = 2
    CLASS = 3
    FUNCTION = 4  # also a generator, coroutine, code or frame object
    THREAD = 5  # this and the rest are no objects, and have no address or size
    FRAME = 6
    HOLDER = 7


class EdgeKind(IntEnum):
    """The values are those of `HeapEdgeKind` in heap.proto, which says what each means."""

    ROOT = 1
    ATTRIBUTE = 2
    NAMESPACE = 3
    VARIABLE = 4
    ITEM = 5
    VALUE = 6
    KEY = 7
    MEMBER = 8
    INTERNAL = 9
    GUESSED = 10


@dataclass(frozen=True, slots=True)
class HeapClass:
    name: str
    module: str
    estimated: bool  # an extension type, or derived from one: its size and references


@dataclass(frozen=True, slots=True)
class Graph:
    """Node ROOT is a HOLDER. Some objects may be out of its reach."""

    strings: Sequence[str]  # the first is empty
    classes: Sequence[HeapClass]

    node_kind: NDArray[np.uint8]
    node_class: NDArray[np.int32]  # -1 for what is no object
    node_name: NDArray[np.int32]  # a row of `strings`; 0 for a plain OBJECT
    node_address: NDArray[np.uint64]
    node_size: NDArray[np.int64]  # as sys.getsizeof counts
    node_extra: NDArray[np.uint32]  # bytes of its own that getsizeof leaves out
    node_outside: NDArray[np.bool_]  # its reference count is above the edges that lead to it
    node_edges_end: NDArray[np.uint32]  # its edges start where those of the node before end

    edge_target: NDArray[np.int32]
    edge_kind: NDArray[np.uint8]
    edge_label: NDArray[np.int32]  # the index of an ITEM; else a row of `strings`

    skipped: Mapping[str, int]  # objects and references that could not be read, by reason
