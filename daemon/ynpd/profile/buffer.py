"""Accumulates a live recording in bounded memory, and gives it back as samples."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ynp.v1 import common_pb2
from ynpd.profile.merge import merge
from ynpd.profile.model import Clock, Function, Samples, Thread
from ynpd.profile.packing import PLAIN_RECORDS, batches
from ynpd.profile.segment import Identity, RecordTypes, Segment
from ynpd.profile.tap import Tap, Tapped

DEFAULT_LIMIT_BYTES = 64 << 20
BUFFER_FULL = "buffer_full"  # the reason under which health counts the ticks that made room

_CHUNK_BYTES = 256 << 10
_CHUNKS_IN_A_RING = 16  # at least, so that it holds little more than it must
_FUNCTION_BYTES = 400
_SEGMENT_BYTES = 2048


@dataclass(frozen=True)
class Summary:
    """What a buffer holds."""

    span_ns: tuple[int, int] | None  # the times of the first and last tick
    samples: int
    health: common_pb2.SamplingHealth
    size_bytes: int

    @property
    def lost(self) -> dict[str, int]:
        """Ticks or, of the agent's recordings, what `samples` counts; by reason."""
        return dict(self.health.lost_ticks)


class SampleBuffer:
    """One recording, across its starts and stops. Any thread may call any method.

    Past `limit_bytes` the oldest samples go, and with them the tables that only they used. The
    tables of the current numbering must stay, so the sampler bounds them by renumbering.
    """

    def __init__(
        self, limit_bytes: int = DEFAULT_LIMIT_BYTES, grew: Callable[[int], None] = lambda _: None
    ) -> None:
        # These take effect with the next append.
        self.keep_ns: int | None = None  # make it a ring, of this much time up to the newest tick
        self.dead_thread_limit: int | None = None  # older finished threads merge into one
        self._limit_bytes = limit_bytes
        self._grew = grew
        self._chunk_bytes = min(_CHUNK_BYTES, limit_bytes // 8)
        self._lock = threading.Lock()
        self._segments = deque([Segment(PLAIN_RECORDS)])
        self._functions: dict[Function, tuple[Function, int]] = {}  # the one copy, and its uses
        self._size_bytes = _SEGMENT_BYTES
        self._clock: Clock = common_pb2.CLOCK_WALL
        self._rate_hz = 0.0
        self._lost_ticks: Counter[str] = Counter()
        self._failed_reads: Counter[str] = Counter()
        self._retaken = 0
        self._tap: Tap | None = None

    def configure(self, *, rate_hz: float, clock: Clock) -> None:
        """Note the rate asked of the sampler, and the clock that views should use by default."""
        with self._lock:
            self._rate_hz, self._clock = rate_hz, clock

    def renumber(self, types: RecordTypes) -> None:
        """Number functions, stacks, threads and ticks from 0 again."""
        with self._lock:
            self._size_bytes += self._segments[-1].seal() + _SEGMENT_BYTES
            self._segments.append(Segment(types))
            self._make_room()

    def define(
        self,
        functions: Iterable[Function],
        stacks: Iterable[tuple[int, int, int]],
        threads: Mapping[int, Thread],
    ) -> None:
        """Add functions, stacks (parent, function, line), and new or renamed threads by number."""
        with self._lock:
            segment = self._segments[-1]
            size_before, before = self._size_bytes, segment.table_bytes
            segment.define(map(self._share, functions), stacks, threads)
            self._size_bytes += segment.table_bytes - before
            growth = self._size_bytes - size_before
            self._make_room()
        self._grew(growth)

    def append(self, ticks: bytes, runs: bytes, *, samples: int, complete: bool) -> None:
        """Add packed records. `complete` says that every tick so far now has all its runs."""
        with self._lock:
            segment = self._segments[-1]
            first_tick = segment.ticks_seen
            segment.append(ticks, runs, samples, complete)
            if self._tap:
                self._tap.append(segment, first_tick, ticks, runs, complete)
            if self.keep_ns is not None:
                self._expire(self.keep_ns)
            if complete and self.dead_thread_limit is not None:
                self._merge_finished(self.dead_thread_limit)
            if segment.open_bytes >= self._chunk_bytes:
                self._size_bytes += segment.seal()
                self._make_room()
        self._grew(len(ticks) + len(runs))

    def shed(self) -> bool:
        """Drop the oldest samples as a full buffer does. False if only the newest are left."""
        with self._lock:
            return self._shed()

    def count_faults(
        self, lost_ticks: Mapping[str, int], failed_reads: Mapping[str, int], retaken: int = 0
    ) -> None:
        with self._lock:
            self._lost_ticks.update(lost_ticks)
            self._failed_reads.update(failed_reads)
            self._retaken += retaken

    def load(self, samples: Samples) -> None:
        """Take back what `samples` gave, before any sampler begins."""
        health, stacks = samples.health, samples.stacks
        self.configure(rate_hz=health.requested_rate_hz, clock=samples.clock)
        self.count_faults(health.lost_ticks, health.failed_reads, health.retaken_samples)
        self.renumber(PLAIN_RECORDS)
        rows = zip(
            stacks.parent.tolist(), stacks.function.tolist(), stacks.line.tolist(), strict=True
        )
        self.define(samples.functions, rows, dict(enumerate(samples.threads)))
        for ticks, runs, count in batches(samples, self._chunk_bytes):
            self.append(ticks, runs, samples=count, complete=False)
        self.append(b"", b"", samples=0, complete=True)

    def clear(self) -> None:
        """Forget the samples and the health. A running sampler may go on with its numbering."""
        with self._lock:
            self._size_bytes += self._segments[-1].seal()
            while len(self._segments) > 1 or self._segments[0].chunk_count:
                self._drop_oldest()
            self._lost_ticks.clear()
            self._failed_reads.clear()
            self._retaken = 0

    @property
    def size_bytes(self) -> int:
        with self._lock:
            return self._size_bytes + self._segments[-1].open_bytes

    @property
    def empty(self) -> bool:
        with self._lock:
            return not any(s.chunk_count or s.open_bytes for s in self._segments)

    def summary(self) -> Summary:
        """Describe all that is held, with ticks that are not complete yet. Nothing is unpacked."""
        with self._lock:
            return self._summary()

    def samples(self) -> Samples:
        """Return the samples up to the last complete tick. Appends go on while it unpacks."""
        with self._lock:
            segments = [segment.copy() for segment in self._segments]
            clock, health = self._clock, self._summary().health
        return merge([segment.samples(clock, health) for segment in segments])

    def tap(self, filling: Callable[[], None]) -> Callable[[], Tapped]:
        """Return a function that gives what has been appended since it was last called."""
        tap = self._tap = Tap(filling)

        def take() -> Tapped:
            with self._lock:
                return tap.take(self._rate_hz)

        return take

    def _summary(self) -> Summary:
        held = [extent for s in self._segments for extent in s.extents() if extent.ticks]
        ticks, weight_ns = sum(e.ticks for e in held), sum(e.weight_ns for e in held)
        return Summary(
            span_ns=(min(e.start_ns for e in held), max(e.end_ns for e in held)) if held else None,
            samples=sum(extent.samples for extent in held),
            health=common_pb2.SamplingHealth(
                requested_rate_hz=self._rate_hz,
                achieved_rate_hz=ticks * 1e9 / weight_ns if weight_ns else 0,
                ticks=ticks,
                lost_ticks=+self._lost_ticks,
                failed_reads=+self._failed_reads,
                retaken_samples=self._retaken,
            ),
            size_bytes=self._size_bytes + self._segments[-1].open_bytes,
        )

    def _make_room(self) -> None:
        while self._size_bytes > self._limit_bytes - self._chunk_bytes and self._shed():
            pass

    def _shed(self) -> bool:
        # The newest chunk stays, even if the current tables alone fill the buffer.
        if possible := len(self._segments) > 1 or self._segments[0].chunk_count > 1:
            self._lost_ticks[BUFFER_FULL] += self._drop_oldest()
        return possible

    def _expire(self, keep_ns: int) -> None:
        """What is merely too old is no loss, and is not counted as one."""
        if not (span := self._segments[-1].open_span_ns()):
            return
        if span[1] - span[0] >= keep_ns // _CHUNKS_IN_A_RING:
            self._size_bytes += self._segments[-1].seal()
            self._make_room()
        while self._segments[0].oldest_end_ns < span[1] - keep_ns and (
            len(self._segments) > 1 or self._segments[0].chunk_count
        ):
            self._drop_oldest()

    def _merge_finished(self, limit: int) -> None:
        """Every tick has its runs, so a thread with none at the last tick has finished."""
        now = len(self._segments) - 1, self._segments[-1].ticks_seen
        if not now[1] or sum(segment.thread_count for segment in self._segments) <= limit:
            return
        ends: dict[Identity, tuple[int, int]] = {
            identity: (place, end)
            for place, segment in enumerate(self._segments)
            for identity, end in segment.thread_ends()
        }
        finished = sorted((each for each in ends if ends[each] < now), key=ends.__getitem__)
        if leaving := set(finished[: max(len(finished) - limit, 0)]):
            for segment in self._segments:
                before = segment.table_bytes
                segment.merge_threads(leaving)
                self._size_bytes += segment.table_bytes - before

    def _drop_oldest(self) -> int:
        """Drop a chunk, or a segment that has none left. Return the number of ticks that went."""
        oldest = self._segments[0]
        if oldest.chunk_count:
            chunk = oldest.drop_oldest()
            self._size_bytes -= chunk.size_bytes
            return chunk.extent.ticks
        self._segments.popleft()
        self._size_bytes -= oldest.table_bytes + _SEGMENT_BYTES
        for function in oldest.functions:
            self._release(function)
        return 0

    def _share(self, function: Function) -> Function:
        function, uses = self._functions.get(function, (function, 0))
        self._functions[function] = function, uses + 1
        if not uses:
            self._size_bytes += _size_of(function)
        return function

    def _release(self, function: Function) -> None:
        _, uses = self._functions.pop(function)
        if uses > 1:
            self._functions[function] = function, uses - 1
        else:
            self._size_bytes -= _size_of(function)


def _size_of(function: Function) -> int:
    return _FUNCTION_BYTES + len(function.name) + len(function.module) + len(function.file)
