"""Turns a selector's times into a range, and cuts samples to it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ynp.v1.view_pb2 import Selector, TimePoint
from ynpd.profile.cutting import cut
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Samples
from ynpd.profile.stacks import Amounts, Mask

_EARLIEST, _LATEST = -(2**62), 2**62


@dataclass(frozen=True, slots=True)
class Range:
    """Both ends are included."""

    start_ns: int = _EARLIEST
    end_ns: int = _LATEST

    def holds(self, times_ns: Amounts) -> Mask:
        return (times_ns >= self.start_ns) & (times_ns <= self.end_ns)

    def cut(self, samples: Samples) -> Samples:
        return cut(samples, self.holds(samples.ticks.time_ns))


@dataclass(frozen=True, slots=True)
class Origin:
    """What relative times count from."""

    first_ns: int
    last_ns: int

    def moment(self, point: TimePoint) -> int | None:
        match point.WhichOneof("point"):
            case "time":
                time_ns = point.time.seconds * 10**9 + point.time.nanos
            case "after_start":
                time_ns = self.first_ns + point.after_start.ToNanoseconds()
            case "before_end":
                time_ns = self.last_ns - point.before_end.ToNanoseconds()
            case _:
                return None
        return max(_EARLIEST, min(time_ns, _LATEST))

    def range(self, selector: Selector) -> Range:
        start, end = self.moment(selector.start), self.moment(selector.end)
        found = Range(_EARLIEST if start is None else start, _LATEST if end is None else end)
        if found.start_ns > found.end_ns and self.first_ns:
            raise BadRequest("The range starts after it ends.", "Give a start before the end.")
        return found


def origin_of(spans_ns: Iterable[tuple[int, int] | None], now_ns: int | None) -> Origin:
    """For a live session pass `now_ns`, which `before_end` then counts from."""
    times = np.array([span for span in spans_ns if span] or [(0, 0)], np.int64)
    return Origin(int(times.min()), int(times.max()) if now_ns is None else now_ns)


def has_range(selector: Selector) -> bool:
    return bool(selector.start.WhichOneof("point") or selector.end.WhichOneof("point"))
