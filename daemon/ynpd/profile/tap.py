"""Copies a buffer's new records for one reader, who gets each once, whatever the buffer drops."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ynp.v1 import common_pb2
from ynpd.profile.model import Samples
from ynpd.profile.segment import Segment

FILLING_BYTES = 2 << 20
LIMIT_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class Tapped:
    parts: list[Samples]  # with whole tables, of which they may use little
    lost_ticks: int


@dataclass(eq=False)
class _Stretch:
    segment: Segment
    first_tick: int
    ticks: bytearray = field(default_factory=bytearray)
    runs: bytearray = field(default_factory=bytearray)
    complete: tuple[int, int] = (0, 0)  # how many bytes of each may be taken


class Tap:
    """The buffer's lock guards it. It calls `filling` when the reader should come early."""

    def __init__(self, filling: Callable[[], None]) -> None:
        self._filling = filling
        self._stretches: list[_Stretch] = []
        self._held_ticks = 0
        self._lost_ticks = 0

    def append(
        self, segment: Segment, first_tick: int, ticks: bytes, runs: bytes, complete: bool
    ) -> None:
        size = sum(len(each.ticks) + len(each.runs) for each in self._stretches)
        if size > LIMIT_BYTES:
            self._lost_ticks += self._held_ticks
            self._stretches, self._held_ticks = [], 0
        if not self._stretches or self._stretches[-1].segment is not segment:
            self._stretches.append(_Stretch(segment, first_tick))
        stretch = self._stretches[-1]
        stretch.ticks += ticks
        stretch.runs += runs
        self._held_ticks += segment.ticks_seen - first_tick
        if complete:
            stretch.complete = len(stretch.ticks), len(stretch.runs)
            if size + len(ticks) + len(runs) > FILLING_BYTES:
                self._filling()

    def take(self, rate_hz: float) -> Tapped:
        """Ticks that still lack some of their runs stay for the next time."""
        health = common_pb2.SamplingHealth(requested_rate_hz=rate_hz)
        parts = []
        for each in self._stretches:
            ticks, runs = each.complete
            if ticks:
                packed = each.ticks[:ticks], each.runs[:runs]
                part = each.segment.samples_of(
                    each.first_tick, *packed, common_pb2.CLOCK_WALL, health
                )
                parts.append(part)
                del each.ticks[:ticks], each.runs[:runs]
                each.first_tick += len(part.ticks)
                each.complete = 0, 0
                self._held_ticks -= len(part.ticks)
        del self._stretches[:-1]
        lost_ticks, self._lost_ticks = self._lost_ticks, 0
        return Tapped(parts, lost_ticks)
