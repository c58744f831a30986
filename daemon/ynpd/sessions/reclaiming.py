"""Gives the memory that the daemon no longer uses back to the system."""

import ctypes
import gc
import math
import threading
import time
from weakref import WeakSet

_FIRST_WAIT_SECONDS = 1.0
_COST_SHARE = 0.01  # of a core, at most, however fast sessions come and go
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # of <malloc.h>
_LARGE_BLOCK_BYTES = 1 << 20
_NUMPY_CACHED_SIZES, _NUMPY_CACHED_EACH = 1024, 7  # NBUCKETS and NCACHE of its alloc.c


def tune_malloc() -> None:
    """Have glibc hold on to little. Call this before any thread starts. musl needs none of it."""
    if configure := getattr(ctypes.CDLL(None), "mallopt", None):
        # Or it raises this to the largest block so far, and then keeps such blocks when freed.
        configure(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
        # Or short-lived threads leave blocks all over eight arenas a core, and each keeps a page.
        # The GIL lets few threads allocate at once, so they lose nothing by sharing one.
        configure(_M_ARENA_MAX, 1)


def trim_heap() -> None:
    """glibc would keep what a burst of connections or a large view has freed. musl does not."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def empty_numpy_cache() -> None:
    """NumPy keeps freed blocks of each small size for good, and meets new sizes for hours.

    It has no call for this. But a new array takes a kept block, and one that has grown is not kept.
    """
    import numpy as np  # any session has loaded it, and a dump does without it

    for size in [*range(_NUMPY_CACHED_SIZES)] * _NUMPY_CACHED_EACH:
        np.empty(size, np.uint8).resize(_NUMPY_CACHED_SIZES, refcheck=False)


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
            empty_numpy_cache()
            trim_heap()
            now = time.monotonic()
            with self._lock:
                self._not_before = now + (time.thread_time() - began) / _COST_SHARE
                self._wait *= 2  # a call or a push may hold a session for a while yet
                again_at = max(now + self._wait, self._not_before)
                self._due_at = again_at if self._unfreed else math.inf
        return max(self._due_at - time.monotonic(), 0)
