"""Adds up what samplers deliver. Unlike the buffers, these sums never fall."""

import struct
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ynp_attach.records import TICK_FIELDS, Batch
from ynpd.profile.telemetry import READING_COLUMNS, UNKNOWN

_LEVELS = ("time_ns", "rss_bytes", "threads", "open_files")
_READING = struct.Struct(f"<{len(READING_COLUMNS)}q")
_TICK = np.dtype(TICK_FIELDS)
_WINDOW_NS = 10 * 10**9


class _Mark(NamedTuple):
    ticks: int = 0
    ticked_ns: int = 0


@dataclass(frozen=True, slots=True)
class TickTotals:
    """The ticks of one recording, through all its samplers."""

    whole: _Mark = field(default_factory=_Mark)
    arrival: float = 0.0  # of the last tick, by the monotonic clock
    _older: _Mark = field(default_factory=_Mark)
    _newer: _Mark = field(default_factory=_Mark)

    def plus(self, batch: Batch) -> "TickTotals":
        older, newer = (self.whole,) * 2 if batch.renumbered else (self._older, self._newer)
        if not batch.ticks:
            return TickTotals(self.whole, self.arrival, older, newer)
        weights = np.frombuffer(batch.ticks, _TICK)["weight_ns"]
        whole = _Mark(self.whole.ticks + len(weights), self.whole.ticked_ns + int(weights.sum()))
        if whole.ticked_ns - newer.ticked_ns >= _WINDOW_NS:
            older, newer = newer, whole
        return TickTotals(whole, time.monotonic(), older, newer)

    @property
    def recent_rate_hz(self) -> float | None:
        """Over the last one or two windows of the latest sampler."""
        span_ns = self.whole.ticked_ns - self._older.ticked_ns
        return (self.whole.ticks - self._older.ticks) * 1e9 / span_ns if span_ns else None


@dataclass(frozen=True, slots=True)
class ReadingTotals:
    """The last levels, and the sums of the increases, by the names of READING_COLUMNS."""

    arrival: float = 0.0  # of the last reading, by the monotonic clock
    _values: Mapping[str, int] = field(default_factory=dict)
    _last: tuple[int, ...] = ()

    def plus(self, packed: bytes) -> "ReadingTotals":
        if not (rows := list(_READING.iter_unpack(packed))):
            return self
        values = {
            name: column[-1]
            if name in _LEVELS
            else self._values.get(name, 0) + sum(each for each in column if each != UNKNOWN)
            for name, column in zip(READING_COLUMNS, zip(*rows, strict=True), strict=True)
        }
        return ReadingTotals(time.monotonic(), values, rows[-1])

    def known(self) -> dict[str, int]:
        """Without what the last reading lacks: a sum that stands still would mean no activity."""
        pairs = zip(self._values.items(), self._last, strict=True)
        return {name: value for (name, value), last in pairs if last != UNKNOWN}
