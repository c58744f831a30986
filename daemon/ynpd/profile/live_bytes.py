"""Keeps live bytes true when allocations are cut, joined or added up."""

from dataclasses import replace

import numpy as np

from ynpd.profile.agent_runs import Allocated
from ynpd.profile.merge import joined
from ynpd.profile.model import Samples, Ticks
from ynpd.profile.stacks import Amounts, Mask, sum_by


def live_by_run(runs: Allocated) -> Amounts:
    """Put what is live of each thread and stack on the last of its runs."""
    _, from_end, group = np.unique(
        (runs.thread.astype(np.int64) << 32 | runs.stack)[::-1], True, True
    )
    sums = sum_by(group.astype(np.int32), runs.live_change[::-1], len(from_end))
    live = np.zeros(len(runs), np.int64)
    live[len(runs) - 1 - from_end] = np.maximum(sums, 0)  # a free may outlast a lost allocation
    return live


def carried_over(runs: Allocated, ticks: Ticks, keep: Mask) -> Allocated:
    """Add runs to the earliest tick that is kept, for what earlier ticks leave live."""
    kept = np.flatnonzero(keep)
    if not len(kept):
        return runs
    times = ticks.time_ns[kept]
    earlier = runs.where((~keep & (ticks.time_ns < times.max()))[runs.first_tick])
    keys, group = np.unique(earlier.thread.astype(np.int64) << 32 | earlier.stack, False, True)

    def summed(values: Amounts) -> Amounts:
        return sum_by(group.astype(np.int32), values, len(keys))

    carried = Allocated.of(
        np.full(len(keys), kept[times.argmin()], np.int32),
        (keys >> 32).astype(np.int32),
        keys.astype(np.int32),
        carried_bytes=summed(earlier.growth_bytes + earlier.carried_bytes),
        untracked_bytes=summed(earlier.untracked_bytes),
    )
    return joined([carried.where((carried.carried_bytes | carried.untracked_bytes) != 0), runs])


def written_off(samples: Samples, time_ns: int) -> Samples:
    """Add a tick at which whatever is live stops being tracked."""
    runs, ticks = samples.runs, samples.ticks
    assert isinstance(runs, Allocated)
    live = live_by_run(runs)
    rows = np.flatnonzero(live)
    tick = np.full(len(rows), len(ticks), np.int32)
    gone = Allocated.of(tick, runs.thread[rows], runs.stack[rows], untracked_bytes=live[rows])
    later = Ticks(np.append(ticks.time_ns, time_ns), np.append(ticks.weight_ns, 0))
    return replace(samples, ticks=later, runs=joined([runs, gone]))
