"""The finest data answers, no time counts twice, and a saved excerpt holds all of it."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ynpd.analysis.flights import at, flight, recorded
from tests.ynpd.recordings import MS, SAMPLING, Run
from ynp.v1.common_pb2 import CLOCK_CPU, RECORDING_RECORDER, RECORDING_TASKS, SamplingHealth
from ynp.v1.episode_pb2 import EPISODE_KIND_FROZEN, EPISODE_KIND_STALL, Episode
from ynp.v1.view_pb2 import Selector
from ynp_attach.records import ThreadState
from ynpd.analysis.choice import Purpose
from ynpd.analysis.episodes import episodes
from ynpd.analysis.excerpt import excerpt
from ynpd.analysis.grid import grid
from ynpd.analysis.select import select
from ynpd.profile.merge import merge

RECORDER = recorded([Run(("spike",), count=10, cpu_ns=1000 * MS), Run(("coarse",), 10, 20)])
FINE = recorded([Run(("fine",), count=100)], 10, start_ms=1550)
BOTH = flight(RECORDER, FINE)


def self_ms(profile, purpose=Purpose.STACKS, **selector):
    rows = grid(select(profile, Selector(**selector), None, purpose)).rows
    return {row.name: row.self_ns / MS for row in rows}


def test_with_no_range_sampling_comes_first():
    assert self_ms(BOTH) == {"fine": 1000}
    assert self_ms(flight(RECORDER)) == {"spike": 1000, "coarse": 2000}


@pytest.mark.parametrize("selector", [{"start": at(0)}, {"data": RECORDING_RECORDER}])
def test_sampling_hides_no_earlier_spike(selector):
    assert self_ms(BOTH, **selector) == {"spike": 1000, "coarse": 1000, "fine": 1000}
    coverage = select(BOTH, Selector(**selector)).coverage
    assert (coverage.data, coverage.other_data) == (RECORDING_RECORDER, [SAMPLING])


def test_a_range_that_sampling_covers_is_sampling():
    coverage = select(BOTH, Selector(start=at(1700), end=at(2000))).coverage
    assert (coverage.data, coverage.other_data, coverage.samples) == (SAMPLING, [], 31)


def test_counted_samples_keep_to_one_rate():
    assert self_ms(BOTH, Purpose.COUNTING, start=at(0)) == {"spike": 1000, "coarse": 2000}


@given(st.integers(0, 2000), st.integers(1, 100))
def test_a_splice_keeps_wall_and_cpu_time(start_ms, ticks):
    coarse = recorded([Run(("a",), count=30, cpu_ns=1500 * MS)])
    fine = recorded([Run(("a",), count=ticks, cpu_ns=5 * ticks * MS)], 10, start_ms=start_ms)
    assert self_ms(flight(coarse, fine), start=at(0))["a"] == pytest.approx(3000, abs=2)
    cpu_ms = self_ms(flight(coarse, fine), start=at(0), clock=CLOCK_CPU)["a"]
    assert cpu_ms == pytest.approx(1500, abs=1)


def test_sampling_one_process_takes_nothing_from_another():
    other = recorded([Run(("other",), count=30)], process=1)
    found = self_ms(flight(merge([RECORDER, other]), FINE), start=at(0))
    assert found == {"spike": 1000, "coarse": 1000, "fine": 1000, "other": 3000}


def test_tasks_are_shown_with_sampling_but_not_among_threads():
    waiting = Run(("task",), count=100, state=ThreadState.AWAITING, gil=False)
    profile = flight(RECORDER, FINE, recorded([waiting], 10, start_ms=1550))
    assert self_ms(profile, no_idle=True) == {"fine": 1000, "task": 1000}
    assert self_ms(profile, data=RECORDING_TASKS) == {"task": 1000}
    assert "task" not in self_ms(profile, Purpose.THREADS)


def with_health(samples, rate_hz, ticks, lost, failed):
    health = SamplingHealth(
        requested_rate_hz=rate_hz,
        achieved_rate_hz=rate_hz,
        ticks=ticks,
        lost_ticks=lost,
        failed_reads=failed,
    )
    return replace(samples, health=health)


def test_a_reply_has_the_losses_of_all_its_data_and_no_other():
    recorder = with_health(RECORDER, 10, 30, {"late": 1}, {})
    sampling = with_health(FINE, 100, 100, {"late": 7}, {"unsteady": 3})
    tasks = recorded([Run(("task",), 0, 10, 2, ThreadState.AWAITING, False)], start_ms=1550)
    profile = flight(recorder, sampling, with_health(tasks, 10, 10, {"cost": 90}, {"unsteady": 2}))

    def health(**selector):
        return select(profile, Selector(**selector)).coverage.health

    both = with_health(FINE, 10, 130, {"late": 8}, {"unsteady": 3})
    assert health(data=RECORDING_RECORDER) == both.health
    assert health(end=at(900)) == recorder.health
    failed = {"unsteady": 3, "tasks_unsteady": 2}
    assert health() == with_health(FINE, 100, 100, {"late": 7, "tasks_cost": 90}, failed).health
    assert health(data=RECORDING_TASKS).lost_ticks == {"cost": 90}


def test_unseen_cpu_goes_to_a_near_running_sample_of_the_same_thread():
    def unseen(tick, tid, ms):
        return Run(("<between samples>",), tick, 0, tid, ThreadState.UNKNOWN, False, ms * MS)

    runs = [Run(("early",), 0), Run(("late",), 6), unseen(2, 1, 1), unseen(5, 1, 2)]
    profile = flight(recorded([*runs, unseen(40, 1, 4), unseen(6, 2, 8)]))
    assert self_ms(profile, clock=CLOCK_CPU) == {"early": 1, "late": 2, "<between samples>": 12}
    assert self_ms(profile, clock=CLOCK_CPU, start=at(200), end=at(700)) == {
        "late": 3,
        "<between samples>": 8,
    }


def episode(name, start_ms, lock=0, kind=EPISODE_KIND_FROZEN):
    start = at(start_ms)["time"]
    return Episode(kind=kind, name=name, start=start, duration_ns=500 * MS, lock={"id": lock})


EPISODES = (
    *(episode("c", 2000, 5), episode("b", 1000), episode("a", 0, 5)),
    episode("loop", 0, kind=EPISODE_KIND_STALL),
)


@pytest.mark.parametrize(
    ("selector", "names"),
    [({}, "acb"), ({"start": at(1400)}, "bc"), ({"end": at(10)}, "a"), ({"threads": ["b"]}, "b")],
)
def test_episodes_by_range_and_thread_with_waiters_together(selector, names):
    profile = flight(RECORDER, episodes=EPISODES)
    _, rows = episodes(profile, Selector(**selector), None, EPISODE_KIND_FROZEN)
    assert "".join(row.name for row in rows) == names


def test_an_excerpt_keeps_everything_in_its_range():
    profile = flight(RECORDER, FINE, episodes=EPISODES)
    whole = excerpt(profile, Selector(), None)
    assert [each.count for each in whole.data_sets.values()] == [30, 100]
    assert whole.episodes == EPISODES
    early = excerpt(profile, Selector(end=at(900)), None)
    assert {kind: each.count for kind, each in early.data_sets.items()} == {RECORDING_RECORDER: 9}
    assert [each.name for each in early.episodes] == ["a", "loop"]
