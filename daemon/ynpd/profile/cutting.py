"""Cuts a set of samples down to some of its ticks."""

from dataclasses import replace

import numpy as np

from ynpd.profile.agent_runs import Allocated
from ynpd.profile.live_bytes import carried_over
from ynpd.profile.model import Samples, Ticks
from ynpd.profile.stacks import Amounts, Indexes, Mask, sum_by


def cut(samples: Samples, keep: Mask) -> Samples:
    """Cut runs to some ticks. A run that is cut keeps CPU time in proportion to its wall time."""
    if keep.all():
        return samples
    ticks, runs = samples.ticks, samples.runs
    if isinstance(runs, Allocated):
        runs = carried_over(runs, ticks, keep)
    count = runs.sums(keep)
    inside = (count > 0) | keep[runs.first_tick]
    runs, count = runs.where(inside), count[inside]

    shortened = count < runs.count
    edges = runs.where(shortened)
    share = edges.sums(ticks.weight_ns * keep) / np.maximum(edges.sums(ticks.weight_ns), 1)
    cpu_ns = runs.cpu_ns.copy()
    cpu_ns[shortened] = np.rint(edges.cpu_ns * share)

    kept_before: Indexes = (np.cumsum(keep) - keep).astype(np.int32)
    first_tick = kept_before[runs.first_tick]
    return replace(
        samples,
        ticks=Ticks(ticks.time_ns[keep], ticks.weight_ns[keep]),
        runs=replace(runs, first_tick=first_tick, count=count.astype(np.int32), cpu_ns=cpu_ns),
    )


def tick_processes(samples: Samples) -> Amounts:
    """The process that each tick is of, which only its runs tell. -1 if they do not."""
    runs, size = samples.runs, len(samples.ticks)
    of_thread = np.array([thread.process for thread in samples.threads], np.int64)
    if len(set(of_thread.tolist())) == 1:
        return np.full(size, of_thread[0])
    ends: Indexes = runs.first_tick + np.maximum(runs.count, 1)

    def open_sum(values: Amounts) -> Amounts:
        steps = sum_by(runs.first_tick, values, size + 1) - sum_by(ends, values, size + 1)
        return np.cumsum(steps[:-1])

    count = open_sum(np.ones(len(runs), np.int64))
    return np.where(count > 0, open_sum(of_thread[runs.thread]) // np.maximum(count, 1), -1)
