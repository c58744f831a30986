"""Sorts a process's mappings into those that may hold objects, constants, or nothing of ours."""

import bisect
import re
from collections.abc import Iterable
from dataclasses import dataclass

from ynp_attach.process.handle import Process
from ynp_attach.process.maps import Image, images

PAGE = 4096

Span = tuple[int, int]  # start and end

_MAX_MAPS_BYTES = 256 << 20
_PRIVATE_MAPPING = re.compile(rb"^(\w+)-(\w+) (...)p \w+ (\w+:\w+) (\d+) *(.*)$", re.MULTILINE)
_ANONYMOUS_FILES = (b"/dev/zero", b"/anon_hugepage (deleted)")


@dataclass(frozen=True, slots=True)
class Constants:
    """A mapping of an executable's or library's read-only data."""

    span: Span
    image: Image


@dataclass(frozen=True, slots=True)
class Regions:
    anonymous: list[Span]  # a page that was never touched holds zeros
    data: list[Span]  # of images: a page that was never touched holds what the file does
    constants: list[Constants]

    def writable(self) -> list[Span]:
        return joined([*self.anonymous, *self.data])


def find_regions(process: Process) -> Regions:
    """Shared memory, devices and mapped data files are left out, so never touched."""
    loaded = images(process)
    starts = [image.start for image in loaded]
    anonymous, data, constants = [], [], []
    for match in _PRIVATE_MAPPING.finditer(process.read("maps", _MAX_MAPS_BYTES)):
        span, letters, inode = (int(match[1], 16), int(match[2], 16)), match[3], int(match[5])
        if not inode or match[6] in _ANONYMOUS_FILES:
            if b"w" in letters:
                anonymous.append(span)
        elif index := bisect.bisect(starts, span[0]):
            image = loaded[index - 1]
            if span[1] > image.end or (image.device, image.inode) != (match[4], inode):
                continue
            if b"w" in letters:
                data.append(span)
            # Older linkers put constants in with the code, which then begins the file.
            elif letters == b"r--" or (letters == b"r-x" and span[0] == image.start):
                constants.append(Constants(span, image))
    return Regions(joined(anonymous), data, constants)


def joined(spans: Iterable[Span]) -> list[Span]:
    """Sort, and make one of those that touch or overlap."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(found[-1][1], end))
        else:
            found.append((start, end))
    return found


def without(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    gaps = joined(holes)
    ends = [end for _, end in gaps]
    found = []
    for start, end in spans:
        index = bisect.bisect(ends, start)
        while index < len(gaps) and gaps[index][0] < end:
            found.append((start, gaps[index][0]))
            start = gaps[index][1]
            index += 1
        found.append((start, end))
    return [(start, end) for start, end in found if start < end]


def size_of(spans: Iterable[Span]) -> int:
    return sum(end - start for start, end in spans)
