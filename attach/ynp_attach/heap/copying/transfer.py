"""Moves pages from a process into a mirror, on several cores."""

import os
from collections import deque

from ynp_attach.heap.copying.mirror import Mirror
from ynp_attach.heap.copying.pause import Gone, in_thread
from ynp_attach.heap.copying.regions import PAGE, Span, size_of

_CHUNK = 1 << 20
_MAX_THREADS = 4


class Transfer:
    """It reads /proc/PID/mem: process_vm_readv would unshare the pages of a forked process."""

    def __init__(self, source: int, mirror: Mirror) -> None:
        self._source = source
        self._mirror = mirror
        self._waiting: deque[Span] = deque()
        self._abandoned = False
        self._total = 0
        self._unreadable: list[Span] = []

    def run(self, runs: list[Span]) -> list[Span]:
        """Return the pages that could not be read, such as guard pages."""
        self._waiting.extend(
            (at, min(at + _CHUNK, end)) for start, end in runs for at in range(start, end, _CHUNK)
        )
        self._total = size_of(runs)
        threads = min(len(os.sched_getaffinity(0)), _MAX_THREADS)
        others = [in_thread(self._work) for _ in range(threads - 1)]
        self._work()
        for other in others:
            other.result()
        return self._unreadable

    def abandon(self) -> float:
        """Begin no more reads. Return the share of them that had been begun."""
        self._abandoned = True
        return 1 - size_of(self._waiting.copy()) / self._total if self._total else 0

    def _work(self) -> None:
        while not self._abandoned:
            try:
                start, end = self._waiting.popleft()
            except IndexError:
                return
            while start < end and not self._abandoned:
                count = self._mirror.fill(self._source, start, end - start)
                if count == 0:
                    raise Gone
                if count is None:
                    self._unreadable.append((start, start + PAGE))
                start += count or PAGE
