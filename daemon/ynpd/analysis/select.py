"""Applies a selector to a profile: the data set, range, threads, states and clock."""

from dataclasses import replace

import numpy as np

from ynp.v1 import common_pb2
from ynp.v1.view_pb2 import Coverage, Selector
from ynpd.analysis.agent_weights import select_recorded
from ynpd.analysis.choice import Choice, Purpose, choose
from ynpd.analysis.filters import filtered
from ynpd.analysis.health import health_of
from ynpd.analysis.matching import IDLE_STATES, in_states, matching_runs
from ynpd.profile.agent_runs import AGENT_RUNS
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Clock, Profile, Runs, Samples, Ticks
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts

_CLOCKS = (common_pb2.CLOCK_WALL, common_pb2.CLOCK_CPU, common_pb2.CLOCK_GIL)


def select(
    profile: Profile,
    selector: Selector,
    now_ns: int | None = None,
    purpose: Purpose = Purpose.STACKS,
) -> Selection:
    """Select from a profile. For a live session pass `now_ns`, which `before_end` counts from."""
    return select_from(profile, choose(profile, selector, now_ns, purpose), selector, purpose)


def select_from(
    profile: Profile, choice: Choice, selector: Selector, purpose: Purpose
) -> Selection:
    if choice.data[0] in AGENT_RUNS:
        return select_recorded(profile, choice.data[0], choice.samples, selector)
    samples, whole = choice.samples, profile.data_sets[choice.data[0]]
    asked = common_pb2.CLOCK_WALL if purpose is Purpose.THREADS else selector.clock
    clock = _clock(profile, whole, asked or samples.clock)

    runs = matching_runs(profile, samples, selector)
    counts, weights_ns = _weigh(runs, samples.ticks, clock)
    idle_samples = 0
    if selector.no_idle:
        busy = ~in_states(runs, IDLE_STATES)
        idle_samples = int(counts[~busy].sum())
        runs, counts, weights_ns = runs.where(busy), counts[busy], weights_ns[busy]

    coverage = Coverage(
        data=choice.data[0],
        other_data=choice.data[1:],
        clock=clock,
        samples=int(counts.sum()),
        total_ns=int(weights_ns.sum()),
        idle_samples=idle_samples,
        health=health_of(profile, choice.data),
        processes=profile.processes,
        failed_hosts=profile.failed_hosts,
    )
    if span := samples.span_ns:
        coverage.start_time.FromNanoseconds(span[0])
        coverage.end_time.FromNanoseconds(span[1])
    samples = filtered(replace(samples, runs=runs, clock=clock), selector.filters)
    return Selection(samples, counts, weights_ns, coverage)


def _clock(profile: Profile, samples: Samples, asked: Clock) -> Clock:
    clock = asked or common_pb2.CLOCK_WALL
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


def _weigh(runs: Runs, ticks: Ticks, clock: Clock) -> tuple[Amounts, Amounts]:
    """Return each run's number of samples and its weight, as far as the clock ran during it."""
    counts = runs.count.astype(np.int64)
    if clock == common_pb2.CLOCK_CPU:
        return counts * (runs.cpu_ns > 0), runs.cpu_ns
    wall_ns = runs.sums(ticks.weight_ns)
    if clock == common_pb2.CLOCK_GIL:
        return counts * runs.holds_gil, wall_ns * runs.holds_gil
    return counts, wall_ns
