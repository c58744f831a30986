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

    like, nearest_ns = unseen, np.full(len(unseen), NEAR_NS)
    firsts = runs.first_tick[running].astype(np.int64)
    lasts, owners, time_ns = firsts + runs.count[running] - 1, runs.thread[running], times[tick]
    for neighbour in following - 1, following:
        near = np.clip(neighbour, 0, len(running) - 1)
        distance_ns = abs(times[np.minimum(np.maximum(tick, firsts[near]), lasts[near])] - time_ns)
        nearer = (owners[near] == thread) & (distance_ns < nearest_ns)
        like = np.where(nearer, running[near], like)
        nearest_ns = np.where(nearer, distance_ns, nearest_ns)
    taken = {name: getattr(runs, name).copy() for name in ("stack", "state", "holds_gil")}
    for column in taken.values():
        column[unseen] = column[like]
    return replace(samples, runs=replace(runs, **taken))
