"""Takes a copy of a process's memory as it was at one instant."""

import bisect
import contextlib
import ctypes
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ynp_attach.errors import AttachError, BadMemory, NotRunning
from ynp_attach.heap.copying.constants import Pieces, copy_constants
from ynp_attach.heap.copying.mirror import Mirror
from ynp_attach.heap.copying.pages import touched
from ynp_attach.heap.copying.pause import Gone, Overdue, Pause, check_untraced
from ynp_attach.heap.copying.regions import Regions, Span, find_regions, joined, size_of, without
from ynp_attach.heap.copying.room import measure_room
from ynp_attach.heap.copying.transfer import Transfer
from ynp_attach.target import Target

_PR_SET_DUMPABLE = 4
_SMALL_READ = 1 << 20  # string_at takes its size as a C int
_RSS = re.compile(rb"^(VmRSS|RssAnon):\s*(\d+) kB$", re.MULTILINE)


class PauseTooLong(AttachError):
    """The copy was not complete within `max_pause`."""


@dataclass(frozen=True, slots=True)
class _Instant:
    """What is learned during the pause."""

    spans: list[Span]  # that are in the mirror
    transferred_bytes: int  # of the spans; the rest was never touched
    constants: Pieces
    time_ns: int
    rss: dict[bytes, int]


class MemoryCopy:
    """The target's bytes from `starts[i]` to `ends[i]` lie at our address `places[i]`."""

    def __init__(self, mirror: Mirror, instant: _Instant, pause_ns: int) -> None:
        self.time_ns, self.pause_ns = instant.time_ns, pause_ns
        self.rss_bytes = instant.rss[b"VmRSS"]
        self.rss_file_bytes = self.rss_bytes - instant.rss[b"RssAnon"]  # shared memory too
        self._mirror, self._constants = mirror, instant.constants
        constant_bytes = sum(len(data) for _, data in instant.constants)
        self.filled_bytes = instant.transferred_bytes + constant_bytes
        self._ranges = [
            (start, start + len(data), np.frombuffer(data, np.uint8).ctypes.data)
            for start, data in instant.constants
        ]
        for start, end in instant.spans:
            window = mirror.window(start)
            self._ranges.append((start, end, window.place + start - window.start))
        self._ranges.sort()
        self.starts, self.ends, self.places = np.array(self._ranges, np.uint64).T.copy()

    def read(self, address: int, size: int) -> bytes:
        index = bisect.bisect(self._ranges, (address + 1,)) - 1
        parts, at, stop = [], address, address + size
        while at < stop and 0 <= index < len(self._ranges):
            start, end, place = self._ranges[index]
            if not start <= at < end:
                break
            if size <= _SMALL_READ and at == address and stop <= end:  # as nearly all reads are
                return ctypes.string_at(place + at - start, size)
            parts.append((place + at - start, min(end, stop) - at))
            at, index = min(end, stop), index + 1
        if at != stop:
            raise BadMemory(f"the copy does not hold {size} bytes at {address:#x}")
        return b"".join(bytes((ctypes.c_char * n).from_address(place)) for place, n in parts)

    def close(self) -> None:
        self._ranges, self._constants = [], []
        self.starts = self.ends = self.places = np.empty(0, np.uint64)
        self._mirror.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def copy_memory(target: Target, *, max_pause: float, tmpdir: Path) -> MemoryCopy:
    """Stop the target for up to `max_pause` seconds. Our own process is left not dumpable."""
    pid = target.process.pid
    if not max_pause > 0:  # a timer set to zero never fires
        raise _too_long(pid, 0, 0)
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, *map(ctypes.c_ulong, (0, 0, 0, 0)))
    check_untraced(pid)
    try:
        with contextlib.ExitStack() as on_failure, Pause(target.process, max_pause) as pause:
            copier = _Copier(target, tmpdir)
            on_failure.callback(copier.mirror.close)
            on_failure.callback(copier.transfer.abandon)
            try:
                instant, pause_ns = pause.run(copier.copy)
            except Overdue:
                raise _too_long(pid, max_pause, copier.transfer.abandon()) from None
            on_failure.pop_all()
    except Gone:
        target.process.stat()  # raises if it has exited
        raise NotRunning(
            f"Process {pid} ended or replaced its program before its memory was copied.",
            "Capture while the program is running.",
        ) from None
    except OSError as error:
        raise AttachError(
            f"Cannot keep a copy of process {pid} in memory or in {tmpdir}: {error.strerror}.",
            "Set tmpdir to a folder on a disk that has space and that we may write to.",
        ) from error
    return MemoryCopy(copier.mirror, instant, pause_ns)


class _Copier:
    """Making one does all that can be done while the target runs."""

    def __init__(self, target: Target, tmpdir: Path) -> None:
        self._target, self._tmpdir = target, tmpdir
        self._room = measure_room(tmpdir)
        regions, runs = self._survey()
        self.mirror = self._choose_mirror(regions.writable(), runs)
        self._constants = copy_constants(target.memory, regions, {})
        self.transfer = Transfer(target.memory.fd, self.mirror)

    def copy(self) -> _Instant:
        time_ns, status = time.time_ns(), self._target.process.read("status", 1 << 20)
        regions, runs = self._survey()
        room = self._room
        if size_of(runs) > (room.for_copy_on_disk if self.mirror.file else room.memory * 2 // 3):
            raise self._no_room(runs)
        spans = regions.writable()
        self.mirror.arrange(spans)
        unreadable = self.transfer.run(runs)
        constants = copy_constants(self._target.memory, regions, self._constants)
        return _Instant(
            without(spans, unreadable),
            size_of(runs),
            [piece for pieces in constants.values() for piece in pieces],
            time_ns,
            {name: int(size) * 1024 for name, size in _RSS.findall(status)},
        )

    def _survey(self) -> tuple[Regions, list[Span]]:
        """The mappings, and the pages to copy."""
        process = self._target.process
        regions = find_regions(process)
        runs = joined([*regions.data, *touched(process, regions.anonymous)])
        if not self._target.current():
            raise Gone
        return regions, runs

    def _choose_mirror(self, spans: list[Span], runs: list[Span]) -> Mirror:
        if size_of(runs) <= self._room.for_copy_in_memory:
            with contextlib.suppress(OSError):  # strict overcommit counts the gaps too
                return _prepared(Mirror(None), spans, runs)
        if size_of(runs) > self._room.for_copy_on_disk:
            raise self._no_room(runs)
        file = tempfile.TemporaryFile(dir=self._tmpdir, buffering=0)  # noqa: SIM115
        return _prepared(Mirror(file), spans, runs)

    def _no_room(self, runs: list[Span]) -> AttachError:
        return self._room.refusal(self._target.process.pid, size_of(runs), self._tmpdir)


def _prepared(mirror: Mirror, spans: list[Span], runs: list[Span]) -> Mirror:
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(mirror.close)
        mirror.arrange(spans)
        mirror.prepare(runs)
        on_failure.pop_all()
    return mirror


def _too_long(pid: int, max_pause: float, share: float) -> PauseTooLong:
    return PauseTooLong(
        f"Process {pid} was released after max_pause ({max_pause:.3g} s), "
        f"with {min(share, 0.99):.0%} of its memory copied.",
        "Raise max_pause, if the program can bear a longer pause.",
    )
