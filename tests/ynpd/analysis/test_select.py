"""Selectors keep exactly what they name, and the coverage says what that is."""

from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ynpd.recordings import EPOCH_NS, MS, SAMPLING, Run, profile_of, recordings, spelled
from ynp.v1.common_pb2 import CLOCK_CPU, CLOCK_GIL, CLOCK_WALL
from ynp.v1.view_pb2 import Selector
from ynp_attach.records import ThreadState
from ynpd.analysis.select import select
from ynpd.profile.errors import BadRequest
from ynpd.profile.merge import merge

POOL = profile_of(
    [
        Run(("work",), count=10, tid=11, cpu_ns=90 * MS),
        Run(("wait",), count=10, tid=12, state=ThreadState.LOCK, gil=False),
        Run(("work",), count=4, tid=13, state=ThreadState.GIL_WAIT, gil=False),
    ],
    names={11: "MainThread", 12: "pool[1]", 13: "pool[2]"},
)


def at(ns):
    return {"time": {"seconds": ns // 10**9, "nanos": ns % 10**9}}


def covered(profile=POOL, now_ns=None, **selector):
    return select(profile, Selector(**selector), now_ns).coverage


@given(recordings(), st.integers(0, 100 * MS), st.integers(0, 100 * MS))
def test_a_range_keeps_the_samples_in_it(recording, offset_ns, length_ns):
    profile = profile_of(*recording)
    start, end = EPOCH_NS + offset_ns, EPOCH_NS + offset_ns + length_ns
    whole = spelled(profile.data_sets[SAMPLING])
    expected = Counter({key: count for key, count in whole.items() if start <= key[0] <= end})
    assert spelled(select(profile, Selector(start=at(start), end=at(end))).samples) == expected


@given(recordings(), st.integers(0, 100 * MS), st.sampled_from([CLOCK_WALL, CLOCK_CPU, CLOCK_GIL]))
def test_the_two_sides_of_a_cut_add_up(recording, offset_ns, clock):
    profile, cut = profile_of(*recording), EPOCH_NS + offset_ns
    sides = [
        covered(profile, clock=clock, **side) for side in ({"end": at(cut)}, {"start": at(cut + 1)})
    ]
    whole = covered(profile, clock=clock)
    rounding = len(recording[0]) if clock == CLOCK_CPU else 0
    assert abs(sum(side.total_ns for side in sides) - whole.total_ns) <= rounding


def test_a_cut_run_keeps_cpu_time_by_wall_time_when_the_rate_changed():
    profile = profile_of([Run(("a",), count=2, cpu_ns=1000)], [MS, 9 * MS])
    assert covered(profile, clock=CLOCK_CPU, end=at(EPOCH_NS + MS)).total_ns == 100


def test_a_range_cuts_each_of_several_samplers():
    samples = POOL.data_sets[SAMPLING]
    other = replace(samples, threads=tuple(replace(t, process=1) for t in samples.threads))
    both = replace(
        POOL, processes=POOL.processes * 2, data_sets={SAMPLING: merge([samples, other])}
    )
    span = {"start": at(EPOCH_NS + 25 * MS), "end": at(EPOCH_NS + 55 * MS)}
    assert covered(both, **span).total_ns == 2 * covered(**span).total_ns == 160 * MS
    assert len(both.data_sets[SAMPLING].threads) == 6


def test_relative_times():
    def span_ms(coverage):
        times = coverage.start_time, coverage.end_time
        return [(time.ToNanoseconds() - EPOCH_NS) / MS for time in times]

    assert span_ms(covered(end={"after_start": {"nanos": 25 * MS}})) == [10, 30]
    recent = {"before_end": {"nanos": 25 * MS}}
    assert span_ms(covered(start=recent)) == [80, 100]
    assert span_ms(covered(start=recent, now_ns=EPOCH_NS + 120 * MS)) == [100, 100]
    assert covered(start={"before_end": {"seconds": 10**11}}).samples == 24


def test_a_range_with_no_tick_is_empty():
    coverage = covered(start={"time": {"seconds": 10**11}})
    assert (coverage.samples, coverage.HasField("start_time")) == (0, False)


@pytest.mark.parametrize(
    ("threads", "samples"),
    [(["13"], 4), (["pool*"], 14), (["pool[2]", "MainThread"], 14), (["1"], 0), (["Main"], 0)],
)
def test_threads_by_id_name_or_glob(threads, samples):
    assert covered(threads=threads).samples == samples


def test_states_and_idle_samples():
    assert covered(states=[ThreadState.LOCK, ThreadState.GIL_WAIT]).samples == 14
    busy = covered(no_idle=True)
    assert (busy.samples, busy.idle_samples, busy.total_ns) == (14, 10, 140 * MS)
    assert covered(no_idle=True, threads=["11"]).idle_samples == 0


def test_the_recording_names_the_default_clock():
    coverage = covered(profile_of([Run(("a",), cpu_ns=3)], clock=CLOCK_CPU))
    assert (coverage.clock, coverage.data, coverage.total_ns) == (CLOCK_CPU, SAMPLING, 3)
    assert (coverage.processes[0].pid, coverage.health.ticks) == (7, 1)


def test_the_gil_clock_is_refused_only_where_there_is_no_gil():
    without, held = [Run(("a",), gil=False)], [Run(("a",))]
    with pytest.raises(BadRequest, match="free-threaded"):
        covered(profile_of(without, flavor="free-threaded debug"), clock=CLOCK_GIL)
    assert covered(profile_of(held, flavor="free-threaded"), clock=CLOCK_GIL).samples == 1
    assert covered(profile_of(without), clock=CLOCK_GIL).samples == 0


@pytest.mark.parametrize(
    ("selector", "cause"),
    [
        ({"start": at(EPOCH_NS + 2), "end": at(EPOCH_NS + 1)}, "starts after it ends"),
        ({"clock": 99}, "no clock"),
        ({"data": 99}, "no data"),
    ],
)
def test_a_selector_that_makes_no_sense(selector, cause):
    with pytest.raises(BadRequest, match=cause):
        covered(**selector)
