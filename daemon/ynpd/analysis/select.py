"""Applies a selector to a profile: the data set, range, threads, states and clock."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from ynp.v1 import common_pb2
from ynp.v1.view_pb2 import Coverage, Selector, TimePoint
from ynpd.profile.cutting import cut
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Clock, Profile, Recording, Runs, Samples, Thread, Ticks
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts, Mask

IDLE_STATES = (
    common_pb2.THREAD_STATE_LOCK,
    common_pb2.THREAD_STATE_IO,
    common_pb2.THREAD_STATE_SLEEP,
    common_pb2.THREAD_STATE_STOPPED,
    common_pb2.THREAD_STATE_WAITING,
)
_CLOCKS = (common_pb2.CLOCK_WALL, common_pb2.CLOCK_CPU, common_pb2.CLOCK_GIL)


def select(profile: Profile, selector: Selector, now_ns: int | None = None) -> Selection:
    """Select from a profile. For a live session pass `now_ns`, which `before_end` counts from."""
    recording = _recording(profile, selector.data)
    whole = profile.data_sets[recording]
    clock = _clock(profile, whole, selector.clock)
    samples = _in_range(whole, selector, now_ns)

    runs = samples.runs
    if selector.threads:
        runs = runs.where(_matching(samples.threads, selector.threads)[runs.thread])
    if selector.states:
        runs = runs.where(_in_states(runs, selector.states))
    counts, weights_ns = _weigh(runs, samples.ticks, clock)
    idle_samples = 0
    if selector.no_idle:
        busy = ~_in_states(runs, IDLE_STATES)
        idle_samples = int(counts[~busy].sum())
        runs, counts, weights_ns = runs.where(busy), counts[busy], weights_ns[busy]

    coverage = Coverage(
        data=recording,
        clock=clock,
        samples=int(counts.sum()),
        total_ns=int(weights_ns.sum()),
        idle_samples=idle_samples,
        health=whole.health,
        processes=profile.processes,
    )
    if span := samples.span_ns:
        coverage.start_time.FromNanoseconds(span[0])
        coverage.end_time.FromNanoseconds(span[1])
    return Selection(replace(samples, runs=runs, clock=clock), counts, weights_ns, coverage)


def _recording(profile: Profile, asked: Recording) -> Recording:
    recording = asked or common_pb2.RECORDING_SAMPLING
    if recording not in profile.data_sets:
        raise BadRequest(
            "The source holds no data of the kind selected.",
            "Select other data, or start that recording first.",
        )
    return recording


def _clock(profile: Profile, samples: Samples, asked: Clock) -> Clock:
    clock = asked or samples.clock or common_pb2.CLOCK_WALL
    if clock not in _CLOCKS:
        raise BadRequest(f"There is no clock number {clock}.", "Use the wall, cpu or gil clock.")
    # A free-threaded build can turn its GIL back on, and then its samples show a holder.
    if (
        clock == common_pb2.CLOCK_GIL
        and profile.processes
        and all("free-threaded" in process.python_flavor for process in profile.processes)
        and len(samples.runs)
        and not samples.runs.holds_gil.any()
    ):
        raise BadRequest(
            "The gil clock means nothing here: the target is free-threaded and held no GIL.",
            "Use the wall or cpu clock.",
        )
    return clock


def _in_range(samples: Samples, selector: Selector, now_ns: int | None) -> Samples:
    """Keep the ticks from the start to the end, both included."""
    if not (span := samples.span_ns):
        return samples
    first, last = span[0], span[1] if now_ns is None else now_ns
    start, end = _moment(selector.start, first, last), _moment(selector.end, first, last)
    if start is not None and end is not None and start > end:
        raise BadRequest("The range starts after it ends.", "Give a start before the end.")
    keep = np.ones(len(samples.ticks), np.bool_)
    if start is not None:
        keep &= samples.ticks.time_ns >= start
    if end is not None:
        keep &= samples.ticks.time_ns <= end
    return cut(samples, keep)


def _moment(point: TimePoint, first_ns: int, last_ns: int) -> int | None:
    match point.WhichOneof("point"):
        case "time":
            return point.time.seconds * 10**9 + point.time.nanos
        case "after_start":
            return first_ns + point.after_start.ToNanoseconds()
        case "before_end":
            return last_ns - point.before_end.ToNanoseconds()
    return None


def _matching(threads: Sequence[Thread], patterns: Sequence[str]) -> Mask:
    def matches(thread: Thread) -> bool:
        # A name such as `worker[1]` is no glob for itself.
        return any(
            p in (str(thread.tid), thread.name) or fnmatchcase(thread.name, p) for p in patterns
        )

    return np.array([matches(thread) for thread in threads], np.bool_)


def _in_states(runs: Runs, states: Iterable[int]) -> Mask:
    return np.isin(np.arange(256), list(states))[runs.state]


def _weigh(runs: Runs, ticks: Ticks, clock: Clock) -> tuple[Amounts, Amounts]:
    """Return each run's number of samples and its weight, as far as the clock ran during it."""
    counts = runs.count.astype(np.int64)
    if clock == common_pb2.CLOCK_CPU:
        return counts * (runs.cpu_ns > 0), runs.cpu_ns
    wall_ns = runs.sums(ticks.weight_ns)
    if clock == common_pb2.CLOCK_GIL:
        return counts * runs.holds_gil, wall_ns * runs.holds_gil
    return counts, wall_ns
