"""Keeps the newest events of each probe, and counts those that made room for them."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ynp.v1 import common_pb2
from ynpd.profile.agent_buffer import AgentBuffer
from ynpd.profile.agent_runs import EVENT_TEXTS, TABLE_FULL, Events
from ynpd.profile.merge import merge
from ynpd.profile.model import Samples, Thread, Ticks
from ynpd.profile.numbering import Numbering

DEFAULT_TABLE_LENGTH = 20_000

_EVENT_BYTES = 400


@dataclass(frozen=True, slots=True)
class Event:
    probe: str
    operation: str
    subject: str
    outcome: str
    amount: int
    end_ns: int
    duration_ns: int
    stack: int
    thread_number: int
    thread: Thread  # for when the numbering has forgotten it
    numbering: Numbering

    @property
    def size_bytes(self) -> int:
        return _EVENT_BYTES + len(self.operation) + len(self.subject) + len(self.outcome)


class EventBuffer(AgentBuffer):
    def __init__(self, limit_bytes: int, grew: Callable[[int], None] = lambda _: None) -> None:
        super().__init__(limit_bytes, grew)
        self.table_length = DEFAULT_TABLE_LENGTH  # it takes effect with the next append
        self._tables: dict[str, deque[Event]] = defaultdict(deque)

    def append(self, events: Sequence[Event]) -> None:
        growth = sum(event.size_bytes for event in events)
        with self._lock:
            self.used = True
            self._held_bytes += growth
            for event in events:
                self._tables[event.probe].append(event)
            for table in self._tables.values():
                self._drop(table, len(table) - self.table_length)
            while self._held_bytes > self._limit_bytes and self._shed():
                pass
        self._grew(growth)

    def samples(self) -> Samples:
        by_numbering: dict[Numbering, list[Event]] = defaultdict(list)
        with self._lock:
            health = self._health()
            events = [event for table in self._tables.values() for event in table]
        for event in events:
            by_numbering[event.numbering].append(event)
        parts = by_numbering or {Numbering(): []}
        return merge([_unpack(numbering, held, health) for numbering, held in parts.items()])

    def load(self, samples: Samples) -> None:
        runs, ticks, numbering = samples.runs, samples.ticks, Numbering.of(samples)
        own = [getattr(runs, name) for name in Events.own_columns()]
        times = ticks.time_ns[runs.first_tick], ticks.weight_ns[runs.first_tick]
        threads = [samples.threads[number] for number in runs.thread.tolist()]
        columns = [each.tolist() for each in (*own, *times, runs.stack, runs.thread)]
        rows = zip(*columns, threads, [numbering] * len(runs), strict=True)
        self.count_lost(samples.health.lost_ticks)
        self.append(sorted((Event(*row) for row in rows), key=lambda event: event.end_ns))

    def clear(self) -> None:
        with self._lock:
            self._tables.clear()
            self._lost.clear()
            self._held_bytes = 0

    def shed(self) -> bool:
        with self._lock:
            return self._shed()

    def _shed(self) -> bool:
        longest = max(self._tables.values(), key=len, default=None)
        if not longest:
            return False
        self._drop(longest, len(longest) // 16 + 1)
        return True

    def _drop(self, table: deque[Event], count: int) -> None:
        for _ in range(count):
            event = table.popleft()
            self._held_bytes -= event.size_bytes
            self._lost[event.probe + TABLE_FULL] += 1

    def _span_ns(self) -> tuple[int, int] | None:
        if not (held := [table for table in self._tables.values() if table]):
            return None
        return min(t[0].end_ns - t[0].duration_ns for t in held), max(t[-1].end_ns for t in held)

    def _count(self) -> int:
        return sum(map(len, self._tables.values()))


def _unpack(
    numbering: Numbering, events: Sequence[Event], health: common_pb2.SamplingHealth
) -> Samples:
    def column(name: str, dtype: type) -> np.ndarray:
        return np.array([getattr(event, name) for event in events], dtype)

    threads: dict[Thread, int] = {}
    named: Iterable[Thread] = (numbering.thread(e.thread_number, e.thread) for e in events)
    runs = Events.of(
        np.arange(len(events), dtype=np.int32),
        np.array([threads.setdefault(thread, len(threads)) for thread in named], np.int32),
        column("stack", np.int32),
        amount=column("amount", np.int64),
        **{name: column(name, object) for name in EVENT_TEXTS},
    )
    ticks = Ticks(column("end_ns", np.int64), column("duration_ns", np.int64))
    clock = common_pb2.CLOCK_UNSPECIFIED
    return Samples(tuple(threads), *numbering.tables(), ticks, runs, clock, health)
