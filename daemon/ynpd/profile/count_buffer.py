"""Accumulates traced calls, allocations or exceptions in bounded memory, with exact totals."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ynp.v1 import common_pb2
from ynpd.profile.agent_buffer import AgentBuffer
from ynpd.profile.agent_runs import AgentRuns, Allocated
from ynpd.profile.buffer import BUFFER_FULL
from ynpd.profile.merge import marked_as_dropped, merge
from ynpd.profile.model import Clock, Function, Samples, Ticks
from ynpd.profile.numbering import Numbering
from ynpd.profile.slices import Slice, coarsened, summed
from ynpd.profile.stacks import Amounts, Indexes

_FINEST_GRAIN_NS = 10**9
_KEPT_SHARE = 0.75  # making much room at once makes it rare
_DROP_SHARE = 0.9  # or slices that cannot be joined would be tried again at every append
_FINE_SHARE = 0.125  # of the room, for the newest slices, which are left as they are
_MAX_SLICES = 20_000  # bounds the time that a view takes


@dataclass(slots=True)
class _Part:
    numbering: Numbering
    slices: list[Slice] = field(default_factory=list)


class CountBuffer(AgentBuffer):
    """When it is full, old slices of time are joined. Only if that cannot help do the oldest go."""

    def __init__(
        self, kind: type[AgentRuns], limit_bytes: int, grew: Callable[[int], None] = lambda _: None
    ) -> None:
        super().__init__(limit_bytes, grew)
        self.apart_ns = 0  # the end of a slice that is never joined with the next
        self._kind = kind
        self._columns = kind.own_columns()
        self._parts: list[_Part] = []
        self._samples = 0
        self._clock: Clock = common_pb2.CLOCK_UNSPECIFIED
        self._dropped: set[Function] = set()
        self._estimated = False
        self._carried: Slice | None = None  # what was live at a clear, and may yet be freed

    def begin(self, time_ns: int, clock: Clock = common_pb2.CLOCK_UNSPECIFIED) -> None:
        """Note a start. The frees of blocks that were allocated before it will not be seen."""
        with self._lock:
            self.used, self._clock, self._carried = True, clock, None
            if self._parts and (live := self._live(self._parts[-1], "untracked_bytes")):
                self._add(self._parts[-1], replace(live, start_ns=time_ns, end_ns=time_ns))

    def append(
        self,
        numbering: Numbering,
        span_ns: tuple[int, int],
        thread: Indexes,
        stack: Indexes,
        amounts: Mapping[str, Amounts],
        dropped: Iterable[Function] = (),
        estimated: bool = False,
    ) -> None:
        """Add the increases of a stretch of time, by column. There may be none."""
        new = Slice(*span_ns, thread, stack, self._table(len(thread), amounts))
        with self._lock:
            self.used = True
            self._dropped.update(dropped)
            self._estimated |= estimated
            if not self._parts or self._parts[-1].numbering is not numbering:
                self._parts.append(_Part(numbering))
            if carried := self._carried:
                new = replace(summed([carried, new], numbering), start_ns=new.start_ns)
                self._carried = None
            self._add(self._parts[-1], new)
            if self._exceeds(1):
                self._coarsen(min(self._held_bytes, self._limit_bytes) * _KEPT_SHARE)
                while self._exceeds(_DROP_SHARE):
                    self._drop_oldest()
        self._grew(new.size_bytes)

    def samples(self) -> Samples:
        with self._lock:
            parts = [_Part(part.numbering, part.slices.copy()) for part in self._parts]
            clock, health, dropped = self._clock, self._health(), self._dropped.copy()
            estimated = self._estimated
        whole = merge([self._unpack(each, clock, health) for each in parts or [_Part(Numbering())]])
        functions = marked_as_dropped(whole.functions, dropped)
        return replace(whole, functions=functions, estimated=estimated)

    def load(self, samples: Samples) -> None:
        runs, ticks = samples.runs, samples.ticks
        runs = runs.take(np.argsort(runs.first_tick, kind="stable"))
        table = self._table(len(runs), {name: getattr(runs, name) for name in self._columns})
        bounds = np.searchsorted(runs.first_tick, np.arange(len(ticks) + 1)).tolist()
        rows = [slice(*each) for each in pairwise(bounds)]
        times = zip((ticks.time_ns - ticks.weight_ns).tolist(), ticks.time_ns.tolist(), strict=True)
        with self._lock:
            self.used, self._clock = True, samples.clock
            self._estimated |= samples.estimated
            self._lost.update(samples.health.lost_ticks)
            self._parts += [_Part(Numbering.of(samples))] if rows else []
            for (start_ns, end_ns), at in zip(times, rows, strict=True):
                # Copies, or one slice would keep the memory of all.
                columns = runs.thread[at].copy(), runs.stack[at].copy(), table[at].copy()
                self._add(self._parts[-1], Slice(start_ns, end_ns, *columns))

    def clear(self) -> None:
        with self._lock:
            if self._parts:
                self._carried = self._live(self._parts[-1], "carried_bytes")
            self._parts, self._held_bytes, self._samples = [], 0, 0
            self._lost.clear()
            self._dropped.clear()
            self._estimated = False

    def shed(self) -> bool:
        with self._lock:
            before = self._held_bytes
            self._coarsen(before * _KEPT_SHARE)
            return self._held_bytes < before

    def _span_ns(self) -> tuple[int, int] | None:
        if not self._parts:
            return None
        return self._parts[0].slices[0].start_ns, self._parts[-1].slices[-1].end_ns

    def _count(self) -> int:
        return self._samples

    def _size_bytes(self) -> int:
        return self._held_bytes + sum(part.numbering.size_bytes for part in self._parts)

    def _exceeds(self, share: float) -> bool:
        return max(self._held_bytes / self._limit_bytes, self._slice_count() / _MAX_SLICES) > share

    def _slice_count(self) -> int:
        return sum(len(part.slices) for part in self._parts)

    def _add(self, part: _Part, new: Slice) -> None:
        part.slices.append(new)
        self._held_bytes += new.size_bytes
        self._samples += int(self._runs([new]).samples.sum())

    def _coarsen(self, goal_bytes: float) -> None:
        """Double the grain of the old slices until that is enough, and at last that of all."""
        if not (span := self._span_ns()):
            return
        slices = [each for part in self._parts for each in part.slices]
        before = np.cumsum([each.size_bytes for each in slices])
        last_old = slices[int(np.searchsorted(before, before[-1] - goal_bytes * _FINE_SHARE))]
        goal_count = _MAX_SLICES * _KEPT_SHARE
        for until_ns in last_old.end_ns, span[1]:
            for doublings in range(((span[1] - span[0]) // _FINEST_GRAIN_NS).bit_length() + 1):
                if self._held_bytes <= goal_bytes and self._slice_count() <= goal_count:
                    return
                steps = _FINEST_GRAIN_NS << doublings, until_ns, self.apart_ns
                for part in self._parts:
                    part.slices = list(coarsened(part.slices, part.numbering, *steps))
                self._held_bytes = sum(s.size_bytes for part in self._parts for s in part.slices)

    def _drop_oldest(self) -> None:
        oldest = self._parts[0]
        # A later slice of allocations would take back live bytes that went with an earlier one.
        count = len(oldest.slices) if self._kind is Allocated else 1
        gone, oldest.slices = oldest.slices[:count], oldest.slices[count:]
        lost = int(self._runs(gone).samples.sum())
        self._lost[BUFFER_FULL] += lost
        self._samples -= lost
        self._held_bytes -= sum(each.size_bytes for each in gone)
        if not oldest.slices:
            del self._parts[0]

    def _live(self, part: _Part, column: str) -> Slice | None:
        """The bytes that a part leaves live, in one column. None if there are none."""
        if self._kind is not Allocated:
            return None
        whole = summed(part.slices, part.numbering)
        runs = self._runs([whole])
        assert isinstance(runs, Allocated)
        rows = np.flatnonzero(live := runs.live_change)
        table = self._table(len(rows), {column: live[rows]})
        live_rows = replace(
            whole, thread=whole.thread[rows], stack=whole.stack[rows], amounts=table
        )
        return live_rows if len(rows) else None

    def _table(self, rows: int, amounts: Mapping[str, Amounts]) -> Amounts:
        table = np.zeros((rows, len(self._columns)), np.int64)
        for name, column in amounts.items():
            table[:, self._columns.index(name)] = column
        return table

    def _runs(self, slices: Sequence[Slice]) -> AgentRuns:
        none = np.empty(0, np.int32)
        amounts = np.concatenate([self._table(0, {}), *(each.amounts for each in slices)])
        return self._kind.of(
            np.repeat(np.arange(len(slices), dtype=np.int32), [len(s.thread) for s in slices]),
            np.concatenate([none, *(each.thread for each in slices)]),
            np.concatenate([none, *(each.stack for each in slices)]),
            **dict(zip(self._columns, amounts.T, strict=True)),
        )

    def _unpack(self, part: _Part, clock: Clock, health: common_pb2.SamplingHealth) -> Samples:
        runs = self._runs(part.slices)
        numbers, places = np.unique(runs.thread, return_inverse=True)
        start, end = np.array([(s.start_ns, s.end_ns) for s in part.slices], int).reshape(-1, 2).T
        return Samples(
            tuple(map(part.numbering.thread, numbers.tolist())),
            *part.numbering.tables(),
            Ticks(end, end - start),
            replace(runs, thread=places.astype(np.int32)),
            clock,
            health,
        )
