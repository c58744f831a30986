"""Compresses a stretch of ticks and runs, to about four bytes a run."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

TICK_COLUMNS = {"time_ns": "<i8", "weight_ns": "<i8"}
RUN_COLUMNS = {
    "first_tick": "<u4",
    "count": "<i4",
    "thread": "<i4",
    "stack": "<i4",
    "state": "u1",
    "holds_gil": "?",
    "cpu_ns": "<i8",
}
_COLUMNS = TICK_COLUMNS | RUN_COLUMNS
_RISING = ("time_ns", "first_tick")  # stored as differences

_OVERHEAD_BYTES = 1024
# However well rows compress they count for this much, which bounds what reading them takes.
_LEAST_ROW_BYTES = 4


@dataclass(frozen=True, slots=True)
class Extent:
    """What can be said of some ticks without unpacking them."""

    ticks: int
    samples: int
    weight_ns: int
    start_ns: int
    end_ns: int

    @classmethod
    def of(cls, ticks: NDArray[np.void], samples: int) -> "Extent":
        if not len(ticks):
            return cls(0, 0, 0, 0, 0)
        times, weight_ns = ticks["time_ns"], int(ticks["weight_ns"].sum())
        return cls(len(ticks), samples, weight_ns, int(times.min()), int(times.max()))


@dataclass(frozen=True, slots=True)
class Chunk:
    extent: Extent
    columns: Mapping[str, bytes]
    size_bytes: int

    @classmethod
    def seal(cls, ticks: NDArray[np.void], runs: NDArray[np.void], samples: int) -> "Chunk":
        """Pack records that have the fields of TICK_COLUMNS and RUN_COLUMNS."""
        # Runs arrive as they end, so this also puts each thread's runs in order of time.
        order = np.argsort(runs["thread"], kind="stable")
        columns = {name: _pack(name, ticks[name]) for name in TICK_COLUMNS}
        columns |= {name: _pack(name, runs[name][order]) for name in RUN_COLUMNS}
        size = max(sum(map(len, columns.values())), _LEAST_ROW_BYTES * (len(ticks) + len(runs)))
        return cls(Extent.of(ticks, samples), columns, size + _OVERHEAD_BYTES)


def unpack(chunks: Sequence[Chunk], name: str) -> NDArray[Any]:
    """Return one column of consecutive chunks."""
    dtype = np.dtype(_COLUMNS[name])
    pieces = [np.empty(0, dtype)]
    for chunk in chunks:
        packed = chunk.columns[name]
        planes = np.frombuffer(zlib.decompress(packed[1:]), np.uint8).reshape(packed[0], -1)
        values = np.zeros(planes.shape[1], dtype)
        # Plane by plane is several times as fast as transposing.
        for byte, plane in enumerate(planes):
            values.view(np.uint8)[byte :: dtype.itemsize] = plane
        pieces.append(np.cumsum(values, dtype=dtype) if name in _RISING else values)
    return np.concatenate(pieces)


def _pack(name: str, column: NDArray[Any]) -> bytes:
    """The number of bytes that the values need, then those bytes of each value, compressed."""
    values = column.astype(_COLUMNS[name])
    if name in _RISING:
        values[1:] = np.diff(values)
    # With all the lowest bytes first, then all the next ones, the high bytes are runs of zeros.
    planes = values.view(np.uint8).reshape(-1, values.itemsize).T
    width = max((int(values.view(f"<u{values.itemsize}").max(initial=0)).bit_length() + 7) // 8, 1)
    packer = zlib.compressobj(memLevel=6, strategy=zlib.Z_RLE)
    return bytes([width]) + packer.compress(planes[:width].tobytes()) + packer.flush()
