"""Bounds what many buffers hold together."""

import threading
from collections.abc import Iterable
from typing import Protocol
from weakref import WeakSet

_STEPS = 64  # the buffers are added up each time that they have grown by one part in this many


class Buffer(Protocol):
    @property
    def size_bytes(self) -> int: ...

    def shed(self) -> bool:
        """Drop some of the oldest data. False if there is none that can go."""


class BufferPool:
    """The largest buffer gives way, so one heavy recording cannot empty the others."""

    def __init__(self, limit_bytes: int) -> None:
        self._step = limit_bytes // _STEPS
        self._most = limit_bytes - self._step
        self._lock = threading.Lock()
        self._buffers: WeakSet[Buffer] = WeakSet()
        self._growth = 0

    def add(self, buffers: Iterable[Buffer]) -> None:
        with self._lock:
            self._buffers.update(buffers)

    def remove(self, buffers: Iterable[Buffer]) -> None:
        with self._lock:
            self._buffers.difference_update(buffers)

    def grew(self, size_bytes: int) -> None:
        """A buffer must not hold its own lock while it calls this."""
        with self._lock:
            self._growth += size_bytes
            if self._growth >= self._step:
                self._growth = 0
                self._make_room()

    def _make_room(self) -> None:
        sizes = {buffer: buffer.size_bytes for buffer in self._buffers}
        total = sum(sizes.values())
        while total > self._most and sizes:
            largest = max(sizes, key=sizes.__getitem__)
            before = sizes.pop(largest)
            if largest.shed():
                sizes[largest] = largest.size_bytes
                total -= before - sizes[largest]
