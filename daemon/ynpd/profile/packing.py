"""Turns a set of samples back into the packed records that a buffer takes."""

from collections.abc import Iterator

import numpy as np

from ynpd.profile.chunk import RUN_COLUMNS, TICK_COLUMNS
from ynpd.profile.model import Samples
from ynpd.profile.segment import RecordTypes

PLAIN_RECORDS = RecordTypes(np.dtype([*TICK_COLUMNS.items()]), np.dtype([*RUN_COLUMNS.items()]))


def batches(samples: Samples, batch_bytes: int) -> Iterator[tuple[bytes, bytes, int]]:
    """Yield ticks, runs and the number of samples. As from a sampler, a run comes when it ends."""
    size = len(samples.ticks)
    ticks = np.empty(size, PLAIN_RECORDS.tick)
    for name in TICK_COLUMNS:
        ticks[name] = getattr(samples.ticks, name)
    first, count = samples.runs.first_tick, samples.runs.count
    last = first + np.maximum(count, 1) - 1
    order = np.argsort(last, kind="stable")
    runs = np.empty(len(order), PLAIN_RECORDS.run)
    for name in RUN_COLUMNS:
        runs[name] = getattr(samples.runs, name)[order]

    bounds = np.arange(size + 1)
    runs_before = np.searchsorted(last[order], bounds)
    begun = np.bincount(first, minlength=size + 1) - np.bincount(first + count, minlength=size + 1)
    samples_at = np.cumsum(begun)
    bytes_before = bounds * ticks.itemsize + runs_before * runs.itemsize
    start = 0
    while start < size:
        end = min(int(np.searchsorted(bytes_before, bytes_before[start] + batch_bytes)), size)
        ended = runs[runs_before[start] : runs_before[end]]
        yield ticks[start:end].tobytes(), ended.tobytes(), int(samples_at[start:end].sum())
        start = end
