"""Tells the threads that were still there when a profile's data ends from the finished ones."""

from collections.abc import Sequence

import numpy as np

from ynp.v1.common_pb2 import RECORDING_RECORDER, RECORDING_SAMPLING
from ynpd.profile.model import Profile, Thread
from ynpd.profile.stacks import Mask

# The recordings of several processes do not end at the same instant, even if all still run.
LAG_NS = 2 * 10**9


def live_threads(profile: Profile, threads: Sequence[Thread]) -> Mask:
    last_seen: dict[tuple[int, int, int], int] = {}
    ends: dict[int, int] = {}
    longest_tick_ns = 0
    for kind in RECORDING_RECORDER, RECORDING_SAMPLING:
        if not (samples := profile.data_sets.get(kind)) or not len(samples.ticks):
            continue
        runs = samples.runs
        times = samples.ticks.time_ns[runs.first_tick + runs.count - 1] * (runs.count > 0)
        last = np.zeros(len(samples.threads), np.int64)
        np.maximum.at(last, runs.thread, times)
        for thread, time_ns in zip(samples.threads, last.tolist(), strict=True):
            key = thread.process, thread.tid, thread.birth
            last_seen[key] = max(time_ns, last_seen.get(key, 0))
            ends[thread.process] = max(time_ns, ends.get(thread.process, 0))
        longest_tick_ns = max(longest_tick_ns, int(samples.ticks.weight_ns[-1]))
    recent_ns = max(ends.values(), default=0) - LAG_NS - 3 * longest_tick_ns

    def is_live(thread: Thread) -> bool:
        seen_ns = last_seen.get((thread.process, thread.tid, thread.birth), 0)
        return thread.tid != 0 and seen_ns >= max(ends.get(thread.process, 0), recent_ns, 1)

    return np.array([is_live(thread) for thread in threads], np.bool_)
