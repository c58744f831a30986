"""Gives CPU time that no sample saw being spent to the stack that likeliest spent it."""

from dataclasses import replace

import numpy as np

from ynp.v1.common_pb2 import THREAD_STATE_NATIVE, THREAD_STATE_RUNNING
from ynpd.profile.model import Samples

NEAR_NS = 10**9


def with_estimated_cpu(samples: Samples) -> Samples:
    """Each run of count 0 takes on its thread's nearest running sample, and keeps its own date."""
    runs, times = samples.runs, samples.ticks.time_ns
    on_cpu = (runs.state == THREAD_STATE_RUNNING) | (runs.state == THREAD_STATE_NATIVE)
    unseen, running = np.flatnonzero(runs.count == 0), np.flatnonzero(on_cpu & (runs.count > 0))
    if not len(unseen) or not len(running):
        return samples
    place = runs.thread * np.int64(len(times)) + runs.first_tick
    running = running[np.argsort(place[running], kind="stable")]
    following = np.searchsorted(place[running], place[unseen])
    tick, thread = runs.first_tick[unseen], runs.thread[unseen]

    like = np.arange(len(runs))
    nearest_ns = np.full(len(unseen), NEAR_NS)
    for neighbour in following - 1, following:
        run = running[np.clip(neighbour, 0, len(running) - 1)]
        first = runs.first_tick[run]
        distance_ns = abs(times[np.clip(tick, first, first + runs.count[run] - 1)] - times[tick])
        nearer = (runs.thread[run] == thread) & (distance_ns < nearest_ns)
        like[unseen[nearer]], nearest_ns[nearer] = run[nearer], distance_ns[nearer]
    taken = replace(
        runs, stack=runs.stack[like], state=runs.state[like], holds_gil=runs.holds_gil[like]
    )
    return replace(samples, runs=taken)
