"""Calls the C passes with NumPy's arrays."""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

NONE = -1
NO_CELL = -2

# `struct graph` of graph.h, after its two numbers.
_COLUMNS = {
    "kind": np.uint8,
    "type": np.int32,
    "name": np.int32,
    "edges_end": np.uint32,
    "end": np.int32,
    "parent": np.int32,
    "via": np.uint32,
    "size": np.int64,
    "bytes_before": np.int64,
    "edge_target": np.int32,
    "edge_kind": np.uint8,
    "edge_label": np.int32,
    "class_name": np.int32,
    "text": np.uint8,
    "text_end": np.uint32,
}


class _Graph(ctypes.Structure):
    _fields_ = (
        ("nodes", ctypes.c_int32),
        ("cell", ctypes.c_int32),
        *((name, ctypes.c_void_p) for name in _COLUMNS),
    )


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(__file__).with_name("libynp_graph.abi3.so")))


class Passes:
    """The passes over one graph, whose columns it keeps alive."""

    def __init__(self, cell: int, **columns: NDArray[Any]) -> None:
        self._columns = {
            name: np.ascontiguousarray(columns[name], _COLUMNS[name])
            for name in columns.keys() & _COLUMNS
        }
        places = {name: column.ctypes.data for name, column in self._columns.items()}
        self._graph = _Graph(len(columns["kind"]), cell, **places)

    def run(self, name: str, *arguments: NDArray[Any] | int | None) -> int:
        """The arrays must be contiguous, and of the types and lengths that the pass expects."""
        function = _library()[name]
        function.restype = ctypes.c_int64
        words = (a.ctypes.data if isinstance(a, np.ndarray) else a or 0 for a in arguments)
        result: int = function(ctypes.byref(self._graph), *map(ctypes.c_void_p, words))
        if result < 0:
            raise MemoryError
        return result

    def listed(self, name: str, node: int) -> NDArray[np.int32]:
        nodes = np.empty(self.run(name, node, None), np.int32)
        self.run(name, node, nodes)
        return nodes
