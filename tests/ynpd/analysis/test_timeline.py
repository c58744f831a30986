"""The views of threads: their rows, the timeline, one moment and the call tree."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ynpd.analysis.flights import at, flight, recorded
from tests.ynpd.recordings import MS, Run, profile_of, recordings
from ynp.v1.view_pb2 import Selector, TimePoint
from ynp_attach.records import ThreadState
from ynpd.analysis.choice import Purpose
from ynpd.analysis.moment import stacks_at
from ynpd.analysis.select import select
from ynpd.analysis.threads import threads
from ynpd.analysis.timeline import timeline
from ynpd.analysis.tree import tree
from ynpd.profile.errors import BadRequest
from ynpd.profile.merge import merge

RUNNING, SLEEP, GIL_WAIT = ThreadState.RUNNING, ThreadState.SLEEP, ThreadState.GIL_WAIT
PROFILE = flight(
    recorded(
        [
            Run(("main", "nap"), 0, 14, 1, SLEEP, False),
            Run(("main", "burn"), 14, 1, 1, cpu_ns=90 * MS),
            Run(("main", "nap"), 15, 25, 1, SLEEP, False),
            Run(("job",), 10, 5, 2, GIL_WAIT, False),
            Run(("gone",), 0, 3, 0, cpu_ns=7 * MS),
        ]
    )
)


def of_threads(profile=PROFILE, **selector):
    return select(profile, Selector(**selector), None, Purpose.THREADS)


def test_thread_rows():
    main, merged, job = threads(PROFILE, of_threads()).rows
    assert (main.cpu_ns, main.gil_held_ns, main.state) == (90 * MS, 100 * MS, SLEEP)
    assert [(s.state, s.wall_ns / MS) for s in main.states] == [(SLEEP, 3900), (RUNNING, 100)]
    assert (job.pid, job.gil_wait_ns, job.live, main.live) == (7, 500 * MS, False, True)
    assert (merged.tid, merged.cpu_ns, merged.wall_ns, merged.samples) == (0, 7 * MS, 0, 0)


@pytest.mark.parametrize(
    ("selector", "tids"),
    [
        ({"live": True, "end": at(1200)}, {1}),
        ({"live": False}, {0, 2}),
        ({"functions": ["main"]}, {1}),
        ({"functions": ["app.j*"]}, {2}),
        ({"no_idle": True, "start": at(2000)}, set()),
        ({"start": at(9000)}, set()),
    ],
)
def test_filters(selector, tids):
    assert {row.thread.tid for row in timeline(PROFILE, of_threads(**selector)).rows} == tids


def test_a_wide_bucket_keeps_the_hot_sample_and_its_function():
    reply = timeline(PROFILE, of_threads(), 4)
    _, main, job = reply.rows
    assert (reply.buckets, reply.bucket_ns) == (4, 1000 * MS)
    assert (main.states, main.hot_buckets) == ([SLEEP] * 4, [1])
    assert main.cumulative_cpu_ns == [0, 90 * MS, 90 * MS, 90 * MS]
    assert [reply.functions[i].function for i in main.top_functions] == [
        "nap",
        "burn",
        "nap",
        "nap",
    ]
    assert (job.first_bucket, job.states, job.hot_buckets) == (1, [GIL_WAIT], [])


def test_narrow_buckets_are_filled_and_a_gap_is_not():
    parts = [recorded([Run(("a",))], start_ms=start) for start in (0, 200)]
    profile = flight(merge(parts))
    (row,) = timeline(profile, of_threads(profile), 6).rows
    assert row.states == [RUNNING, RUNNING, 0, 0, RUNNING, RUNNING]
    assert row.top_functions == [0, 0, -1, -1, 0, 0]


@given(recordings(), st.integers(1, 50))
def test_the_timeline_loses_no_cpu_time(recording, buckets):
    profile = profile_of(*recording)
    reply = timeline(profile, of_threads(profile), buckets)
    for row in reply.rows:
        assert row.cumulative_cpu_ns[-1] == row.thread.cpu_ns
        assert row.first_bucket + len(row.states) <= reply.buckets <= buckets
    assert sum(row.thread.cpu_ns for row in reply.rows) == sum(r.cpu_ns for r in recording[0])


def test_too_many_buckets_are_refused():
    with pytest.raises(BadRequest, match="at most 10000"):
        timeline(PROFILE, of_threads(), 10_001)


@pytest.mark.parametrize(
    ("time", "stacks"),
    [
        (at(1450), {1: ["burn", "main"], 2: ["job"]}),
        (at(1400), {1: ["nap", "main"], 2: ["job"]}),
        ({}, {1: ["nap", "main"]}),
        (at(9000), {}),
    ],
)
def test_the_stacks_at_a_moment(time, stacks):
    reply = stacks_at(PROFILE, Selector(), None, TimePoint(**time))
    assert {t.tid: [f.function for f in t.frames] for t in reply.threads} == stacks


@given(recordings(), st.integers(0, 5))
def test_a_tree_adds_up_and_a_limit_orphans_no_row(recording, limit):
    selection = select(profile_of(*recording), Selector())
    rows = tree(selection).rows
    for index, row in enumerate(rows):
        callees = [each for each in rows if each.parent == index]
        assert row.total_ns == row.self_ns + sum(each.total_ns for each in callees)
        assert len({each.name for each in callees}) == len(callees)
    assert sum(row.self_ns for row in rows) == selection.coverage.total_ns
    assert sum(row.self_cpu_ns for row in rows) == sum(run.cpu_ns for run in recording[0])
    assert len(tree(selection, limit).rows) == min(limit or len(rows), len(rows))


def test_a_tree_10000_deep():
    rows = tree(select(profile_of([Run(("f",) * 10_000)]), Selector())).rows
    assert (rows[-1].depth, rows[-1].parent, rows[-1].self_samples) == (9999, 9998, 1)


@pytest.mark.parametrize("batch_runs", [1, 2, 4])
def test_batches_of_threads_change_neither_the_timeline_nor_its_limit(monkeypatch, batch_runs):
    whole = timeline(PROFILE, of_threads(), 40)
    cells = sum(len(row.states) for row in whole.rows)
    monkeypatch.setattr("ynpd.analysis.timeline._BATCH_RUNS", batch_runs)
    monkeypatch.setattr("ynpd.analysis.timeline.MAX_CELLS", cells)
    assert timeline(PROFILE, of_threads(), 40) == whole
    monkeypatch.setattr("ynpd.analysis.timeline.MAX_CELLS", cells - 1)
    with pytest.raises(BadRequest, match="buckets in all"):
        timeline(PROFILE, of_threads(), 40)


def test_cpu_time_that_no_sample_saw_marks_no_sleeper_as_hot():
    runs = [Run(("nap",), 0, 9, 1, SLEEP, False), Run(("unseen",), 8, 0, 1, cpu_ns=90 * MS)]
    profile = flight(recorded([*runs, Run(("unseen",), 8, 0, 0, cpu_ns=90 * MS)]))
    rows = timeline(profile, of_threads(profile), 9).rows
    assert {row.thread.tid: row.hot_buckets for row in rows} == {1: [], 0: [8]}
