"""Turns readings into levels and rates over time, added up over processes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ynpd.profile.stacks import Amounts, Mask
from ynpd.profile.telemetry import Telemetry

_LEVELS = ("rss_bytes", "threads", "open_files")
_COUNTS = (
    *("read_bytes", "write_bytes", "disk_read_bytes", "disk_write_bytes"),
    *("context_switches", "minor_faults", "major_faults"),
    *("young_collections", "middle_collections", "full_collections"),
)
# By the field of TelemetryValues: its column, the column to divide by, and a factor.
_VALUES: dict[str, tuple[str, str | None, float]] = {
    **{f"{name}_cores": (f"{name}_ns", "span_ns", 1) for name in ("cpu", "user", "system")},
    **{name: (name, None, 1) for name in _LEVELS},
    **{f"{name}_per_second": (name, "span_ns", 1e9) for name in _COUNTS},
    "gil_holders": ("gil_held_ns", "ticked_ns", 1),
    "gil_waiters": ("gil_wait_ns", "ticked_ns", 1),
}
NAMES = tuple(_VALUES)
# Sums are kept in whole steps, so that adding and later taking away a value leaves exactly nothing.
_STEPS = np.array([[1.0 if "bytes" in name else 2.0**-24] for name in NAMES])


@dataclass(frozen=True, eq=False)
class Series:
    """Stretches of time, in order, in each of which the values are constant."""

    start_ns: Amounts
    end_ns: Amounts
    values: NDArray[np.float64]  # a row for each of NAMES; NaN is unknown

    def where(self, keep: Mask | slice) -> "Series":
        return Series(self.start_ns[keep], self.end_ns[keep], self.values[:, keep])


def series_of(telemetry: Telemetry) -> Series:
    """One stretch for each reading."""
    columns = telemetry.columns
    values = np.full((len(NAMES), len(telemetry)), np.nan)
    for row, (column, divisor, factor) in zip(values, _VALUES.values(), strict=True):
        below = columns[divisor] if divisor else np.int64(1)
        known = (columns[column] >= 0) & (below > 0)
        np.divide(columns[column] * float(factor), below, out=row, where=known)
    return Series(columns["time_ns"] - columns["span_ns"].clip(1), columns["time_ns"], values)


def summed(readings: Series, process: Amounts) -> Series:
    """Add up the readings of several processes, which begin and end at different times."""
    start_ns, end_ns = readings.start_ns.copy(), readings.end_ns
    order = np.lexsort((end_ns, process))
    earlier, later = order[:-1], order[1:]
    # Spans and times come from different clocks. A hair between two readings would show as a dip.
    adjoining = (process[earlier] == process[later]) & (
        start_ns[later] - end_ns[earlier] < (end_ns - start_ns)[later] // 10
    )
    start_ns[later[adjoining]] = end_ns[earlier[adjoining]]

    edges, place = np.unique(np.concatenate((start_ns, end_ns)), return_inverse=True)
    opens, closes = np.split(place, 2)

    def open_sum(amounts: NDArray[np.float64] | None) -> NDArray[np.float64]:
        steps = np.bincount(opens, amounts, len(edges)) - np.bincount(closes, amounts, len(edges))
        return np.cumsum(steps[:-1], dtype=np.float64)

    values = np.empty((len(NAMES), len(edges) - 1))
    for total, row, step in zip(values, readings.values, _STEPS, strict=True):
        unknown = np.isnan(row)
        total[:] = open_sum(np.where(unknown, 0, np.rint(row / step))) * step
        if unknown.any():
            total[open_sum(unknown.astype(np.float64)) > 0] = np.nan
    complete = edges[1:] <= _complete_until(
        readings, order[np.diff(process[order], append=-1) != 0]
    )
    return Series(edges[:-1], edges[1:], values).where((open_sum(None) > 0) & complete)


def _complete_until(readings: Series, lasts: Amounts) -> int:
    """A process whose next reading was not due yet is still there, and sums after it are short."""
    spans_ns, ends_ns = readings.end_ns - readings.start_ns, readings.end_ns[lasts]
    period_ns = np.median(spans_ns)
    # The last reading of a process that ended is cut short.
    goes_on = (spans_ns[lasts] > 0.8 * period_ns) & (ends_ns.max() - ends_ns < 1.2 * period_ns)
    return int(ends_ns[goes_on].min(initial=ends_ns.max()))
