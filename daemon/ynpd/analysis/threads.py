"""Each thread's CPU time and time by state."""

from typing import cast

import numpy as np

from ynp.v1.common_pb2 import THREAD_STATE_GIL_WAIT, ThreadState
from ynp.v1.timeline_pb2 import GetThreadsResponse, ThreadRow
from ynpd.analysis.liveness import live_threads
from ynpd.profile.model import Profile
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts, Mask, sum_by


def threads(profile: Profile, selection: Selection) -> GetThreadsResponse:
    rows = thread_rows(profile, selection).values()
    ordered = sorted(rows, key=lambda row: (-row.cpu_ns, row.pid, row.tid))
    return GetThreadsResponse(coverage=selection.coverage, rows=ordered)


def are_samples(selection: Selection) -> Mask:
    """Whether each run shows what one thread was doing, and not only CPU time."""
    samples = selection.samples
    real = np.array([thread.tid != 0 for thread in samples.threads], np.bool_)
    return (samples.runs.count > 0) & real[samples.runs.thread]


def thread_rows(profile: Profile, selection: Selection) -> dict[int, ThreadRow]:
    """A row for each thread that has a run, by its index. The selection is on the wall clock."""
    samples = selection.samples
    runs, times, size = samples.runs, samples.ticks.time_ns, len(samples.threads)
    sampled = are_samples(selection)
    wall_ns = selection.weights_ns * sampled
    owner = runs.thread.astype(np.int64)  # NumPy would widen it again at every use as an index

    def by_thread(values: Amounts) -> list[int]:
        sums: list[int] = sum_by(runs.thread, values, size).tolist()
        return sums

    def latest(times_ns: Amounts) -> Amounts:
        found = np.full(size, np.iinfo(np.int64).min + 1)
        np.maximum.at(found, owner, times_ns)
        return found

    width = max(int(runs.state.max(initial=0)), THREAD_STATE_GIL_WAIT) + 1
    by_state = sum_by(runs.thread * np.int32(width) + runs.state, wall_ns, size * width)
    ends = times[runs.first_tick + np.maximum(runs.count, 1) - 1]
    start_ns, end_ns = (-latest((-times)[runs.first_tick])).tolist(), latest(ends).tolist()
    is_last = np.flatnonzero(sampled & (ends == latest(ends * sampled)[owner]))
    state = np.zeros(size, np.int64)
    state[runs.thread[is_last]] = runs.state[is_last]
    cpu_ns, held_ns = by_thread(runs.cpu_ns), by_thread(wall_ns * runs.holds_gil)
    counts, live = by_thread(selection.counts * sampled), live_threads(profile, samples.threads)

    rows = {}
    for index in np.flatnonzero(np.bincount(owner)).tolist():
        thread, spent_ns = samples.threads[index], by_state[index * width :][:width].tolist()
        row = rows[index] = ThreadRow(
            name=thread.name,
            tid=thread.tid,
            pid=profile.processes[thread.process].pid,
            host=profile.host_of(thread),
            cpu_ns=cpu_ns[index],
            gil_wait_ns=spent_ns[THREAD_STATE_GIL_WAIT],
            gil_held_ns=held_ns[index],
            wall_ns=sum(spent_ns),
            samples=counts[index],
            state=cast(ThreadState.ValueType, int(state[index])),
            live=bool(live[index]),
        )
        row.start_time.FromNanoseconds(start_ns[index])
        row.end_time.FromNanoseconds(end_ns[index])
        for number, time_ns in sorted(enumerate(spent_ns), key=lambda pair: -pair[1]):
            if time_ns:
                row.states.add(state=cast(ThreadState.ValueType, number), wall_ns=time_ns)
    return rows
