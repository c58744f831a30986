"""Telemetry as points: every reading, or fewer that keep the peaks and the gaps."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ynp.v1.common_pb2 import CLOCK_WALL, RECORDING_TELEMETRY, Process
from ynp.v1.telemetry_pb2 import GetTelemetryResponse, WatchTelemetryResponse
from ynp.v1.view_pb2 import Coverage, Selector
from ynpd.analysis.ranges import origin_of
from ynpd.analysis.series import NAMES, Series, series_of, summed
from ynpd.profile.model import Profile
from ynpd.profile.stacks import Amounts, Mask
from ynpd.profile.telemetry import Telemetry

GAP_NS = 100_000_000  # less is the change from one sampler to the next

_POINTS_IN_MESSAGE = 2000  # of about 370 bytes


def telemetry(
    profile: Profile, selector: Selector, now_ns: int | None, limit: int = 0
) -> GetTelemetryResponse:
    reply = GetTelemetryResponse(coverage=_coverage(profile.processes))
    reply.coverage.failed_hosts.extend(profile.failed_hosts)
    if not profile.telemetry:
        return reply
    series, process = series_of(profile.telemetry), profile.telemetry.columns["process"]
    span = int(series.start_ns.min()), int(series.end_ns.max())
    within = origin_of([span], now_ns).range(selector)
    readings = int(within.holds(series.end_ns).sum())
    step_ns = 0
    if process.min() != process.max():
        step_ns = int(np.median(series.end_ns - series.start_ns))
        series = summed(series, process)
    _fill(reply, series.where(within.holds(series.end_ns)), limit, step_ns)
    reply.coverage.samples = readings
    return reply


def news(
    arrivals: Iterable[Telemetry], after_ns: int, process: Process
) -> Iterator[WatchTelemetryResponse]:
    """Yield an empty message, and then the first process's readings. `after_ns` may be 0."""
    yield WatchTelemetryResponse(coverage=_coverage([process]))
    for family in arrivals:
        readings = family.where(family.columns["process"] == 0)
        whole = series_of(readings)
        for first in range(0, len(readings), _POINTS_IN_MESSAGE):
            series = whole.where(slice(first, first + _POINTS_IN_MESSAGE))
            reply = WatchTelemetryResponse(coverage=_coverage([process]))
            _fill(reply, series, 0, 0)
            reply.coverage.samples = len(reply.points)
            reply.missed = 0 < after_ns < int(series.start_ns[0]) - GAP_NS
            reply.points[0].after_gap = reply.missed
            after_ns = int(series.end_ns[-1])
            yield reply


def _coverage(processes: Sequence[Process]) -> Coverage:
    return Coverage(data=RECORDING_TELEMETRY, clock=CLOCK_WALL, processes=processes)


def _fill(
    reply: GetTelemetryResponse | WatchTelemetryResponse, series: Series, limit: int, step_ns: int
) -> None:
    if not len(series.end_ns):
        return
    after_gap = np.append(False, series.start_ns[1:] - series.end_ns[:-1] > GAP_NS)
    firsts = _firsts(series, after_gap, limit, step_ns)
    spans_ns = series.end_ns - series.start_ns
    known = ~np.isnan(series.values)
    weights = np.add.reduceat(known * spans_ns, firsts, axis=1)
    sums = np.add.reduceat(np.where(known, series.values, 0) * spans_ns, firsts, axis=1)
    peaks = np.fmax.reduceat(series.values, firsts, axis=1)
    # Rounding must not lift a mean above its peak, and NaN in the peak marks the unknown.
    means = np.minimum(sums / np.maximum(weights, 1), peaks)

    points = zip(
        series.start_ns[firsts].tolist(),
        np.maximum.reduceat(series.end_ns, firsts).tolist(),
        np.add.reduceat(spans_ns, firsts).tolist(),
        after_gap[firsts].tolist(),
        _by_name(means),
        _by_name(peaks),
        strict=True,
    )
    for start_ns, end_ns, recorded_ns, gap, mean, peak in points:
        point = reply.points.add(recorded_ns=recorded_ns, after_gap=gap, mean=mean, peak=peak)
        point.start_time.FromNanoseconds(start_ns)
        point.time.FromNanoseconds(end_ns)
    reply.coverage.start_time.CopyFrom(reply.points[0].start_time)
    reply.coverage.end_time.CopyFrom(reply.points[-1].time)
    reply.coverage.total_ns = int(spans_ns.sum())


def _firsts(series: Series, after_gap: Mask, limit: int, step_ns: int) -> Amounts:
    """The first stretch of each point. Points are no shorter than `step_ns`."""
    if not step_ns and not 0 < limit < len(after_gap):
        return np.arange(len(after_gap))
    gaps = int(after_gap.sum())
    keeps_gaps = not limit or gaps < limit
    offsets_ns = series.start_ns - series.start_ns[0]
    if limit:
        step_ns = max(step_ns, int(offsets_ns.max()) // (limit - gaps * keeps_gaps) + 1)
    bucket = np.maximum.accumulate(offsets_ns // step_ns)
    return np.flatnonzero((np.diff(bucket, prepend=-1) > 0) | (after_gap & keeps_gaps))


def _by_name(values: NDArray[np.float64]) -> Iterator[dict[str, float | None]]:
    for row in np.where(np.isnan(values), np.array(None), values).T.tolist():
        yield dict(zip(NAMES, row, strict=True))
