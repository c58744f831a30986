"""Weighs what the agent recorded, and says what a reply is based on."""

from dataclasses import replace

import numpy as np

from ynp.v1 import common_pb2, view_pb2
from ynp.v1.view_pb2 import Coverage, Selector
from ynpd.analysis.agent_choice import beyond_tracing, traced_clock
from ynpd.analysis.filters import filtered
from ynpd.analysis.matching import matching_runs
from ynpd.profile.agent_runs import Allocated, Events, Traced
from ynpd.profile.cutting import cut
from ynpd.profile.errors import BadRequest
from ynpd.profile.live_bytes import live_by_run
from ynpd.profile.model import Profile, Recording, Samples
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts

OTHER_CLOCK = "other_clock"  # the reason under which calls are counted that another clock timed


def select_recorded(
    profile: Profile, data: Recording, samples: Samples, selector: Selector
) -> Selection:
    """`samples` is the data set, cut to the range."""
    whole = profile.data_sets[data]
    coverage = Coverage(data=data, lost=whole.health.lost_ticks, processes=profile.processes)
    coverage.failed_hosts.extend(profile.failed_hosts)
    if isinstance(whole.runs, Traced):
        if refusal := beyond_tracing(whole, selector):
            raise refusal
        coverage.clock = traced_clock(whole, selector)
        samples = _on_one_clock(samples, coverage)
    elif selector.states:
        raise BadRequest("This data has no thread states.", "Select no state.")

    runs = matching_runs(profile, samples, selector)
    coverage.samples = int(runs.samples.sum())
    if len(ticks := samples.ticks):
        coverage.start_time.FromNanoseconds(ticks.start_ns)
        coverage.end_time.FromNanoseconds(int(ticks.time_ns.max()))
    samples = filtered(replace(samples, runs=runs), selector.filters)

    runs = samples.runs
    counts = weights = runs.samples.astype(np.int64)
    if isinstance(runs, Allocated):
        coverage.measure = selector.measure or view_pb2.MEASURE_BYTES
        counts, weights = runs.allocations, _measured(runs, coverage.measure)
    elif isinstance(runs, Traced):
        weights = runs.wall_self_ns + runs.cpu_self_ns
        coverage.total_ns = int(weights.sum())
    elif isinstance(runs, Events):
        weights = ticks.weight_ns[runs.first_tick]
        coverage.total_ns = int(weights.sum())
    return Selection(samples, counts, weights, coverage)


def _on_one_clock(samples: Samples, coverage: Coverage) -> Samples:
    """Leave out the starts of tracing that measured the other clock."""
    runs = samples.runs
    assert isinstance(runs, Traced)
    wall, cpu = runs.wall_calls | runs.wall_self_ns, runs.cpu_calls | runs.cpu_self_ns
    none = np.zeros(len(runs), np.int64)
    if coverage.clock == common_pb2.CLOCK_CPU:
        ours, others, calls = cpu, wall, runs.wall_calls
        runs = replace(runs, wall_calls=none, wall_self_ns=none, cpu_ns=runs.cpu_self_ns)
    else:
        ours, others, calls = wall, cpu, runs.cpu_calls
        runs = replace(runs, cpu_calls=none, cpu_self_ns=none)
    if calls.any():
        coverage.lost[OTHER_CLOCK] = int(calls.sum())
    keep = np.ones(len(samples.ticks), np.bool_)
    keep[runs.first_tick[others != 0]] = False
    keep[runs.first_tick[ours != 0]] = True
    return cut(replace(samples, runs=runs), keep)


def _measured(runs: Allocated, measure: int) -> Amounts:
    match measure:
        case view_pb2.MEASURE_BYTES:
            return runs.bytes
        case view_pb2.MEASURE_COUNT:
            return runs.allocations
        case view_pb2.MEASURE_LIVE_BYTES if runs.only_counted:
            raise BadRequest(
                "The allocations were only counted, so nobody saw which are still live.",
                "Record with alloc_each or alloc_size_limit in place of alloc_count.",
            )
        case view_pb2.MEASURE_LIVE_BYTES:
            return live_by_run(runs)
    raise BadRequest(f"There is no measure number {measure}.", "Use bytes, count or live_bytes.")
