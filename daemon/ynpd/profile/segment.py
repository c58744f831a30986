"""Holds what a sampler sent under one numbering of its functions, stacks, threads and ticks."""

import copy
from array import array
from collections import deque
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ynp.v1 import common_pb2
from ynpd.profile.chunk import RUN_COLUMNS, TICK_COLUMNS, Chunk, Extent, unpack
from ynpd.profile.model import OLDEST, Clock, Function, Runs, Samples, Thread, Ticks
from ynpd.profile.stacks import Stacks

_THREAD_BYTES = 300

Identity = tuple[int, int]  # tid and birth


@dataclass(frozen=True)
class RecordTypes:
    """How a sampler packs its records. Their fields are named as in `Ticks` and `Runs`."""

    tick: np.dtype[np.void]
    run: np.dtype[np.void]


class Segment:
    """Records stay in the sampler's own numbers, so that appending them is only a copy."""

    def __init__(self, types: RecordTypes) -> None:
        self._types = types
        self.functions: list[Function] = []
        self._stacks = array("i")
        self._threads: dict[int, Thread] = {}  # but for those that have merged into OLDEST
        self._threads_numbered = 0
        self._thread_ends: dict[int, int] = {}  # one past the last tick of each
        self._name_bytes = 0
        self._chunks: deque[Chunk] = deque()
        self._open_ticks = bytearray()
        self._open_runs = bytearray()
        self._open_samples = 0
        self._ticks_seen = 0
        self._ticks_dropped = 0
        self._ticks_complete = 0

    @property
    def table_bytes(self) -> int:
        """The memory that the tables take, but for the functions, which segments share."""
        threads = _THREAD_BYTES * len(self._threads) + self._name_bytes
        return 8 * len(self.functions) + self._stacks.itemsize * len(self._stacks) + threads

    @property
    def open_bytes(self) -> int:
        return len(self._open_ticks) + len(self._open_runs)

    @property
    def chunk_count(self) -> int:
        return len(self._chunks)

    @property
    def thread_count(self) -> int:
        return len(self._threads)

    @property
    def ticks_seen(self) -> int:
        return self._ticks_seen

    @property
    def oldest_end_ns(self) -> int:
        """The time of the last tick in the oldest chunk, or 0."""
        return self._chunks[0].extent.end_ns if self._chunks else 0

    def open_span_ns(self) -> tuple[int, int] | None:
        times = np.frombuffer(self._open_ticks, self._types.tick)["time_ns"]
        return (int(times[0]), int(times[-1])) if len(times) else None

    def thread_ends(self) -> Iterator[tuple[Identity, int]]:
        """Yield each real thread that is still apart, with the number of ticks up to its end."""
        for number, end in self._thread_ends.items():
            if (thread := self._threads.get(number)) and thread.tid:
                yield (thread.tid, thread.birth), end

    def merge_threads(self, leaving: Container[Identity]) -> None:
        """Their runs stay as they are: a number that names no thread stands for OLDEST."""
        self._threads = {n: t for n, t in self._threads.items() if (t.tid, t.birth) not in leaving}
        self._thread_ends = {n: end for n, end in self._thread_ends.items() if n in self._threads}
        self._name_bytes = sum(len(thread.name) for thread in self._threads.values())

    def define(
        self,
        functions: Iterable[Function],
        stacks: Iterable[tuple[int, int, int]],
        threads: Mapping[int, Thread],
    ) -> None:
        self.functions.extend(functions)
        self._stacks.extend(chain.from_iterable(stacks))
        for number, thread in threads.items():
            known = self._threads.get(number)
            self._name_bytes += len(thread.name) - (len(known.name) if known else 0)
            self._threads[number] = thread
            self._threads_numbered = max(self._threads_numbered, number + 1)

    def append(self, ticks: bytes, runs: bytes, samples: int, complete: bool) -> None:
        self._open_ticks += ticks
        self._open_runs += runs
        self._open_samples += samples
        self._ticks_seen += len(ticks) // self._types.tick.itemsize
        if runs:
            rows = np.frombuffer(runs, self._types.run)
            ends = rows["first_tick"] + rows["count"]
            order = np.argsort(ends)
            threads = rows["thread"][order].tolist()
            for thread, end in dict(zip(threads, ends[order].tolist(), strict=True)).items():
                self._thread_ends[thread] = max(end, self._thread_ends.get(thread, 0))
        if complete:
            self._ticks_complete = self._ticks_seen

    def seal(self) -> int:
        """Compress the open records, and return the memory that they now take."""
        if not self.open_bytes:
            return 0
        ticks = np.frombuffer(self._open_ticks, self._types.tick)
        runs = np.frombuffer(self._open_runs, self._types.run)
        # CPU time that no sample saw may be dated by a tick that has yet to come.
        np.minimum(runs["first_tick"], max(self._ticks_seen - 1, 0), out=runs["first_tick"])
        self._chunks.append(Chunk.seal(ticks, runs, self._open_samples))
        self._open_ticks, self._open_runs, self._open_samples = bytearray(), bytearray(), 0
        return self._chunks[-1].size_bytes

    def drop_oldest(self) -> Chunk:
        """A run arrives after its ticks, so the ticks that stay lose none of theirs."""
        chunk = self._chunks.popleft()
        self._ticks_dropped += chunk.extent.ticks
        return chunk

    def extents(self) -> list[Extent]:
        ticks = np.frombuffer(bytes(self._open_ticks), self._types.tick)
        return [*(chunk.extent for chunk in self._chunks), Extent.of(ticks, self._open_samples)]

    def copy(self) -> "Segment":
        """Return a segment that later appends do not reach. Sealed chunks are shared."""
        twin = copy.copy(self)
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        return twin

    def samples(self, clock: Clock, health: common_pb2.SamplingHealth) -> Samples:
        """Seal and unpack the ticks that have all their runs. Others would lack idle threads."""
        self.seal()
        kept = max(self._ticks_complete - self._ticks_dropped, 0)
        ticks = Ticks(**{name: unpack(self._chunks, name)[:kept] for name in TICK_COLUMNS})
        runs = Runs(**{name: unpack(self._chunks, name) for name in RUN_COLUMNS})
        return self._named(ticks, _clipped(runs, self._ticks_dropped, kept), clock, health)

    def samples_of(
        self,
        first_tick: int,
        packed_ticks: bytearray,
        packed_runs: bytearray,
        clock: Clock,
        health: common_pb2.SamplingHealth,
    ) -> Samples:
        """Unpack a copy of some complete ticks, from the one with this number, and their runs."""
        rows = np.frombuffer(packed_ticks, self._types.tick)
        ticks = Ticks(**{name: rows[name].astype(kind) for name, kind in TICK_COLUMNS.items()})
        rows = np.frombuffer(packed_runs, self._types.run)
        runs = Runs(**{name: rows[name].astype(kind) for name, kind in RUN_COLUMNS.items()})
        # CPU time that no sample saw may be dated by a tick before these, or after them.
        unseen, last_tick = runs.count == 0, first_tick + len(ticks) - 1
        runs.first_tick[unseen] = np.clip(runs.first_tick[unseen], first_tick, last_tick)
        return self._named(ticks, _clipped(runs, first_tick, len(ticks)), clock, health)

    def _named(
        self, ticks: Ticks, runs: Runs, clock: Clock, health: common_pb2.SamplingHealth
    ) -> Samples:
        parent, function, line = np.array(self._stacks, np.int32).reshape(-1, 3).T
        place = np.full(self._threads_numbered, len(self._threads), np.int32)
        place[list(self._threads)] = np.arange(len(self._threads))
        return Samples(
            threads=(*self._threads.values(), OLDEST),
            functions=tuple(self.functions),
            stacks=Stacks(parent, function, line),
            ticks=ticks,
            runs=replace(runs, thread=place[runs.thread]),
            clock=clock,
            health=health,
        )


def _clipped(runs: Runs, first: int, length: int) -> Runs:
    """Cut runs to `length` ticks from `first`, and number those from 0."""
    start = runs.first_tick.astype(np.int64) - first
    inside = (start < length) & (start + np.maximum(runs.count, 1) > 0) & (length > 0)
    runs, start = runs.where(inside), start[inside]
    cut = np.flatnonzero((start < 0) | (start + runs.count > length))
    left = np.minimum(start[cut] + runs.count[cut], length) - np.maximum(start[cut], 0)
    runs.cpu_ns[cut] = np.rint(runs.cpu_ns[cut] * (left / runs.count[cut]))
    runs.count[cut] = left
    return replace(runs, first_tick=np.maximum(start, 0).astype(np.int32))
