"""Holds a copy sparsely, laid out like the original, in anonymous memory or an unlinked file."""

import bisect
import contextlib
import itertools
import mmap
import os
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import IO

import numpy as np

from ynp_attach.heap.copying.regions import PAGE, Span, joined

_HUGE_PAGE = 2 << 20
_MARGIN = 256 << 20  # around each mapping: it may grow between the preparation and the pause
_MAP_NORESERVE = 0x4000


@dataclass(frozen=True, slots=True)
class Window:
    """The bytes of the target from `start` on."""

    start: int
    bytes: mmap.mmap
    place: int  # their address here
    offset: int  # in the file, if there is one

    @property
    def end(self) -> int:
        return self.start + len(self.bytes)


class Mirror:
    """Only the pages that are written take room. `file`, which it closes, must be empty."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self.file = file
        self._layers: list[list[Window]] = []  # each sorted, and without overlaps
        self._size = 0
        self._spans: list[Span] = []
        self._homes: list[Window] = []  # one for each span

    def arrange(self, spans: list[Span]) -> None:
        """Give each of these sorted spans a place, where it was prepared if it still fits there."""
        homeless = [span for span in spans if not self._covering(*span)]
        for span in homeless:
            self._discard(*span)
        wanted = (
            (start - _MARGIN - start % _HUGE_PAGE, end + _MARGIN + -end % _HUGE_PAGE)
            for start, end in homeless
        )
        self._layers.append([self._open(*span) for span in joined(wanted)])
        self._spans, self._homes = spans, [self._covering(*span)[0] for span in spans]

    def prepare(self, runs: list[Span]) -> None:
        """Get the pages now, since that takes about as long as filling them."""
        for start, end in runs:
            window = self.window(start)
            first, last = start - window.start, end - window.start
            if self.file:
                os.posix_fallocate(self.file.fileno(), window.offset + first, last - first)
                continue
            if last - first >= 2 * _HUGE_PAGE:
                _advise(window.bytes, mmap.MADV_HUGEPAGE, first, last - first)
            np.frombuffer(window.bytes, np.uint8)[first:last:PAGE] = 0

    def fill(self, source: int, address: int, size: int) -> int | None:
        """Copy from /proc/PID/mem. Return the count, or None if the first page is unreadable."""
        window = self.window(address)
        at = address - window.start
        buffer = memoryview(bytearray(size)) if self.file else memoryview(window.bytes)[at:][:size]
        with buffer:
            try:
                count = os.preadv(source, [buffer], address)
            except OSError:
                return None
            done = 0
            while self.file and done < count:  # a full disk is an error here, not a SIGBUS later
                done += os.pwrite(self.file.fileno(), buffer[done:count], window.offset + at + done)
        return count

    def window(self, address: int) -> Window:
        return self._homes[bisect.bisect(self._spans, (address + 1,)) - 1]

    def close(self) -> None:
        for window in itertools.chain(*self._layers):
            with contextlib.suppress(BufferError):  # a blocked read keeps it until that returns
                window.bytes.close()
        self._layers, self._homes = [], []
        if self.file:
            self.file.close()

    def _overlapping(self, start: int, end: int) -> Iterator[Window]:
        for layer in self._layers:
            first = bisect.bisect_right(layer, start, key=attrgetter("end"))
            yield from layer[first : bisect.bisect_left(layer, end, key=attrgetter("start"))]

    def _covering(self, start: int, end: int) -> list[Window]:
        near = self._overlapping(start, end)
        return [window for window in near if window.start <= start and end <= window.end]

    def _discard(self, start: int, end: int) -> None:
        for window in self._overlapping(start, end):
            first, last = max(start, window.start), min(end, window.end)
            _advise(window.bytes, mmap.MADV_DONTNEED, first - window.start, last - first)

    def _open(self, start: int, end: int) -> Window:
        offset = self._size
        self._size += end - start
        if self.file:
            self.file.truncate(self._size)
            pages = mmap.mmap(self.file.fileno(), end - start, prot=mmap.PROT_READ, offset=offset)
        else:
            pages = mmap.mmap(-1, end - start, mmap.MAP_PRIVATE | _MAP_NORESERVE)
            _advise(pages, mmap.MADV_NOHUGEPAGE, 0, len(pages))  # it would fill in the gaps
        _advise(pages, mmap.MADV_DONTDUMP, 0, len(pages))
        place = np.frombuffer(pages, np.uint8).ctypes.data
        return Window(start, pages, place, offset)


def _advise(pages: mmap.mmap, advice: int, start: int, length: int) -> None:
    with contextlib.suppress(OSError):  # a kernel may be built without huge pages
        pages.madvise(advice, start, length)
