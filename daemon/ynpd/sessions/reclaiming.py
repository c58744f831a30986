"""Gives the memory that the daemon no longer uses back to the system."""

import ctypes
import gc
import math
import threading
import time
from weakref import WeakSet

_FIRST_WAIT_SECONDS = 1.0
_COST_SHARE = 0.01  # of a core, at most, however fast sessions come and go
_M_MMAP_THRESHOLD = -3  # of <malloc.h>
_LARGE_BLOCK_BYTES = 1 << 20


def unmap_large_blocks() -> None:
    """Have each go back to the system as it is freed.

    Left alone, glibc raises its thresholds to the largest block so far. Each thread's arena then
    keeps up to twice that at its top, where `malloc_trim` does not reach. musl has no such setting.
    """
    if configure := getattr(ctypes.CDLL(None), "mallopt", None):
        configure(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)


def trim_heap() -> None:
    """glibc would keep what a burst of connections or a large view has freed. musl does not."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class Reclaimer:
    """Frees forgotten sessions. Their parts refer to each other, so only a full collection can.

    Python begins one by the count of new objects, whatever their size: in a quiet daemon, never.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unfreed: WeakSet[object] = WeakSet()
        self._wait = _FIRST_WAIT_SECONDS
        self._due_at = math.inf
        self._not_before = 0.0

    def add(self, session: object) -> None:
        with self._lock:
            self._unfreed.add(session)
            self._wait = _FIRST_WAIT_SECONDS
            self._due_at = min(self._due_at, max(time.monotonic() + self._wait, self._not_before))

    def tend(self) -> float:
        """Collect if that is due. Return the seconds until it next is."""
        if self._due_at <= time.monotonic():
            began = time.thread_time()
            gc.collect()
            trim_heap()
            now = time.monotonic()
            with self._lock:
                self._not_before = now + (time.thread_time() - began) / _COST_SHARE
                self._wait *= 2  # a call or a push may hold a session for a while yet
                again_at = max(now + self._wait, self._not_before)
                self._due_at = again_at if self._unfreed else math.inf
        return max(self._due_at - time.monotonic(), 0)
