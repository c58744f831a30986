"""Finds the pages that a process has touched, whether they are in memory or swapped out."""

import fcntl
import os
import re
import struct
from collections.abc import Iterator

import numpy as np

from ynp_attach.heap.copying.regions import PAGE, Span, joined, without
from ynp_attach.process.handle import Process

_PAGEMAP_SCAN = 0xC0606610
_SCAN_REQUEST = struct.Struct("12Q")  # struct pm_scan_arg
_WALK_END = 4  # its field that says how far the kernel got
_IS_PRESENT, _IS_SWAPPED, _IS_ZERO = 1 << 3, 1 << 4, 1 << 5
_RUNS_AT_ONCE = 512

_PRESENT_OR_SWAPPED = 1 << 62  # the top two bits of an entry
_BYTES_AT_ONCE = 1 << 29
_VAST = 1 << 34
_MAX_SMAPS_BYTES = 1 << 30
_UNUSED_MAPPING = re.compile(
    rb"^(\w+)-(\w+) .*\n(?:[A-Z].*\n)*?Rss: +0 kB\n(?:[A-Z].*\n)*?Private_Hugetlb: +0 kB\n"
    rb"Swap: +0 kB$",
    re.MULTILINE,
)


def touched(process: Process, spans: list[Span]) -> list[Span]:
    with process.folder() as folder, (folder / "pagemap").open("rb", buffering=0) as file:
        try:
            return joined(run for span in spans for run in _scan(file.fileno(), *span))
        except OSError:  # before Linux 6.7
            if any(end - start > _VAST for start, end in spans):
                spans = without(spans, _unused(process))
            return joined(run for span in spans for run in _look_up(file.fileno(), *span))


def _scan(pagemap: int, start: int, end: int) -> Iterator[Span]:
    """The kernel skips what has no page tables, so reserved terabytes cost nothing."""
    runs = np.empty((_RUNS_AT_ONCE, 3), np.uint64)
    while start < end:
        place = (_SCAN_REQUEST.size, 0, start, end, 0, runs.ctypes.data, len(runs), 0)
        inverted, all_of, any_of, returned = _IS_ZERO, _IS_ZERO, _IS_PRESENT | _IS_SWAPPED, 0
        request = bytearray(_SCAN_REQUEST.pack(*place, inverted, all_of, any_of, returned))
        count = fcntl.ioctl(pagemap, _PAGEMAP_SCAN, request)
        yield from zip(runs[:count, 0].tolist(), runs[:count, 1].tolist(), strict=True)
        if count < len(runs):
            return
        start = _SCAN_REQUEST.unpack(request)[_WALK_END]


def _look_up(pagemap: int, start: int, end: int) -> Iterator[Span]:
    for first in range(start, end, _BYTES_AT_ONCE):
        count = min(end - first, _BYTES_AT_ONCE) // PAGE
        entries = np.frombuffer(os.pread(pagemap, 8 * count, first // PAGE * 8), np.uint64)
        changes = np.diff(entries >= _PRESENT_OR_SWAPPED, prepend=False, append=False)
        edges = (first + PAGE * np.flatnonzero(changes)).tolist()
        yield from zip(edges[::2], edges[1::2], strict=True)


def _unused(process: Process) -> list[Span]:
    found = _UNUSED_MAPPING.finditer(process.read("smaps", _MAX_SMAPS_BYTES))
    return [(int(match[1], 16), int(match[2], 16)) for match in found]
