"""Copies the read-only data of executables and libraries, where types keep their names."""

import contextlib
from collections.abc import Iterator

import numpy as np

from ynp_attach.errors import BadMemory
from ynp_attach.heap.copying.regions import PAGE, Constants, Regions, Span, joined, size_of
from ynp_attach.process.memory import Memory

MAX_BYTES = 64 << 20

_WHOLE_BYTES = 4 << 20  # of a larger mapping, only what the library's own data points at is copied
_ALL_WHOLE_BYTES = MAX_BYTES // 2
_POINTERS_BYTES = 4 << 20  # searched in each mapping of a library's data
_NAME_BYTES = 1024

Pieces = list[tuple[int, bytes]]  # each with its address


def copy_constants(
    memory: Memory, regions: Regions, known: dict[Constants, Pieces]
) -> dict[Constants, Pieces]:
    """What is `known` is not read again. What is no longer mapped is dropped."""
    found = {each: known[each] for each in regions.constants if each in known}
    used = sum(len(data) for pieces in found.values() for _, data in pieces)
    for each in sorted(regions.constants, key=lambda each: size_of([each.span])):
        if each in found:
            continue
        size = size_of([each.span])
        whole = size <= _WHOLE_BYTES and used + size <= _ALL_WHOLE_BYTES
        found[each] = []
        for start, end in [each.span] if whole else _pointed_at(memory, regions, each):
            if used + end - start <= MAX_BYTES:
                with contextlib.suppress(BadMemory):
                    found[each].append((start, memory.read(start, end - start)))
                    used += end - start
    return found


def _pointed_at(memory: Memory, regions: Regions, constants: Constants) -> list[Span]:
    low, high = constants.span
    pages: set[int] = set()
    for start, end in _pointer_holders(regions, constants):
        with contextlib.suppress(BadMemory):
            words = np.frombuffer(memory.read(start, min(end - start, _POINTERS_BYTES)), np.uint64)
            words = words[(words >= low) & (words < high)]
            pages.update((words // PAGE).tolist(), ((words + _NAME_BYTES) // PAGE).tolist())
    return joined((page * PAGE, page * PAGE + PAGE) for page in pages if page * PAGE < high)


def _pointer_holders(regions: Regions, constants: Constants) -> Iterator[Span]:
    """The image's .data, the relocated constants just below that, and its .bss."""
    image = constants.image
    data = [span for span in regions.data if image.start <= span[0] < image.end]
    yield from data
    yield from (each.span for each in regions.constants if data and each.span[1] == data[0][0])
    ends = {end for _, end in data}
    yield from (span for span in regions.anonymous if span[0] in ends)
