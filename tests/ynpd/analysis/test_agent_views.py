"""The views of traced calls, allocations, exceptions and probes."""

from dataclasses import replace

import pytest

import ynp
from tests.ynpd.agent_batches import MS, START, Agent, between, shop
from tests.ynpd.recordings import Run, profile_of
from ynp.v1.common_pb2 import CLOCK_CPU, CLOCK_GIL, THREAD_STATE_LOCK
from ynp.v1.view_pb2 import FilterRule, Selector
from ynp_attach.agent.records import AllocationsPlan, ExceptionsPlan, Kind, TracingPlan
from ynpd.analysis.allocations import allocations
from ynpd.analysis.choice import Purpose
from ynpd.analysis.exceptions import exceptions
from ynpd.analysis.excerpt import excerpt
from ynpd.analysis.grid import grid
from ynpd.analysis.select import select
from ynpd.profile.combine import combine
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import ALLOC, EXCEPTIONS, SAMPLING, TRACING, Ticks
from ynpd.profile.snapshot import write_snapshot
from ynpd.server.embedded import Embedded


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.ynp"
    with path.open("wb") as file:
        write_snapshot(shop().profile(), file)
    with Embedded() as daemon, ynp.connect(daemon.address) as client:
        yield client.source(daemon.open_file(path))


def calls(rows):
    return {row.name: row.calls for row in rows}


def allocated(profile, selector=None):
    selector = selector or Selector()
    selector.data = ALLOC
    return allocations(profile, select(profile, selector))


def live(profile, selector=None):
    return {row.name: row.live_bytes for row in allocated(profile, selector).rows}


def test_the_grid_has_calls_and_no_samples(source):
    reply = source.grid()
    rows = {row.name: row for row in reply.rows}
    assert calls(reply.rows) == {"main": 0, "fib": 9, "x": 3, "y": 40, "len": 9, "run": 0}
    assert (rows["fib"].self_ns, rows["fib"].total_ns) == (54 * MS, 54 * MS)
    assert [row.name for row in reply.rows if row.dropped] == ["y"]
    assert not any(row.total_samples for row in reply.rows)
    coverage = reply.coverage
    assert (coverage.data, coverage.samples, coverage.lost) == (TRACING, 61, {"no_room": 2})
    assert coverage.start_time.ToNanoseconds() == START


def test_tree_callers_and_diff_have_calls(source):
    reply = source.tree(by="thread", threads=["worker"])
    rows = [(row.name, row.calls if row.HasField("calls") else None) for row in reply.rows]
    assert rows == [("worker (2)", None), ("run", 0), ("fib", 1)]
    assert reply.cpu_unknown
    assert calls(source.callers("fib").callers) == {"main": 2, "fib": 6, "run": 1}
    changes = source.diff(source, {"threads": ["worker"]}).rows
    assert {row.name: (row.old_calls, row.new_calls) for row in changes}["fib"] == (1, 9)


def test_the_callers_of_a_selected_function_keep_their_calls(source):
    rows = source.tree(functions=["y"]).rows
    assert [(row.name, row.calls, row.self_ns, row.total_ns) for row in rows] == [
        ("main", 0, 0, 7 * MS),
        ("x", 3, 0, 7 * MS),
        ("y", 40, 7 * MS, 7 * MS),
    ]
    rows = ("main", 0, 1, 5, 0), ("main f", 0, 2, 5, 0), ("main", 1, 9, 5, 0)
    profile = Agent().start(TRACING, TracingPlan()).send(Kind.TRACING, *rows).profile()
    assert calls(grid(select(profile, Selector(functions=["f"]))).rows) == {"main": 1, "f": 2}


def test_a_dropped_mark_outlasts_a_clear_but_not_the_next_start():
    agent, row = Agent().start(TRACING, TracingPlan()), ("f", 0, 3, 30, 0)

    def marked():
        agent.holdings.clear(TRACING)
        return grid(select(agent.send(Kind.TRACING, row).profile(), Selector())).rows[0].dropped

    agent.send(Kind.TRACING, row, dropped=["f"])
    assert marked()
    agent.start(TRACING, TracingPlan())
    assert not marked()


def test_an_opaque_frame_takes_the_time_of_filtered_calls_but_not_their_number(source):
    rows = source.grid(filters=[("exclude", "lib")]).rows
    assert [(row.calls, row.self_ns) for row in rows if row.opaque] == [(3, 13 * MS)]
    assert "len" not in calls(rows)


@pytest.mark.parametrize(
    ("view", "selectors", "cause"),
    [
        ("grid", {"clock": "cpu"}, "only wall time"),
        ("grid", {"no_idle": True}, "thread states"),
        ("lines", {}, "needs samples"),
        ("timeline", {"data": "tracing"}, "needs samples"),
        ("tree", {"data": "alloc"}, "`allocations`"),
        ("exceptions", {"states": ["lock"]}, "no thread states"),
        ("exceptions", {"measure": "count"}, "Only allocations"),
        ("probes", {"data": "sampling"}, "no other data"),
    ],
)
def test_what_the_data_cannot_answer_is_refused(source, view, selectors, cause):
    with pytest.raises(ynp.InvalidArgument, match=cause):
        getattr(source, view)(**selectors)


def test_tracing_is_the_default_where_it_can_answer():
    agent = Agent(now=START + 10_000 * MS).start(TRACING, TracingPlan())
    for _ in range(40):
        agent.send(Kind.TRACING, ("main", 0, 1, 250 * MS, 0))
    sampled = profile_of([Run(("main",), count=200)]).data_sets[SAMPLING]
    steps = sampled.ticks.weight_ns * 0 + 100 * MS
    profile = agent.profile()
    profile.data_sets[SAMPLING] = replace(sampled, ticks=Ticks(START + steps.cumsum(), steps))

    def data(selector, purpose=Purpose.STACKS):
        return select(profile, selector, None, purpose).coverage.data

    assert data(Selector()) == data(between(12_000)) == data(between(12_000, 15_000)) == TRACING
    for selector in (
        between(5_000),
        between(0, 9_000),
        Selector(no_idle=True),
        Selector(clock=CLOCK_GIL),
        Selector(states=[THREAD_STATE_LOCK]),
    ):
        assert data(selector) == SAMPLING
    assert data(Selector(), Purpose.THREADS) == data(Selector(), Purpose.SAMPLES) == SAMPLING


def test_two_clocks_are_never_added_up():
    agent = Agent().start(TRACING, TracingPlan()).send(Kind.TRACING, ("f", 0, 3, 30, 0))
    agent.start(TRACING, TracingPlan(cpu_time=True)).send(Kind.TRACING, ("f", 0, 1, 0, 5))
    reply = grid(select(agent.profile(), Selector(no_idle=True)))
    assert (reply.coverage.clock, reply.coverage.lost) == (CLOCK_CPU, {"other_clock": 3})
    assert [(row.calls, row.self_ns) for row in reply.rows] == [(1, 5)]


def test_allocations_by_function_line_and_tree(source):
    reply = source.allocations()
    assert [(row.name, row.count, row.bytes, row.live_bytes) for row in reply.rows] == [
        ("churn", 9000, 900_000, 0),
        ("leak", 3000, 80_000, 80_000),
    ]
    assert (reply.estimated, reply.coverage.samples, reply.live_bytes) == (True, 12, 80_000)
    lines = source.allocations("line", measure="live_bytes", limit=2)
    assert [(row.line, row.live_bytes) for row in lines.rows] == [(5, 64_000), (6, 16_000)]
    tree = source.allocations("tree", by="thread").rows
    assert [(row.name, row.parent, row.total_bytes) for row in tree] == [
        ("main (1)", -1, 980_000),
        ("main", 0, 980_000),
        ("churn", 1, 900_000),
        ("leak", 1, 80_000),
    ]


def test_live_bytes_are_those_at_the_end_of_a_range():
    profile = shop().profile()
    assert live(profile, between(None, 500)) == {"leak": 80_000, "churn": 100_000}
    later = allocated(profile, between(600))
    assert {row.name: (row.bytes, row.live_bytes, row.growth_bytes) for row in later.rows} == {
        "leak": (0, 80_000, 0),
        "churn": (0, 0, -100_000),
    }
    assert live(excerpt(profile, between(600), None)) == {"leak": 80_000, "churn": 0}


def leaking(**how):
    agent = Agent(**how).start(ALLOC, AllocationsPlan(each=1))
    return agent.send(Kind.ALLOCATIONS, ("f", 0, 10, 100, 100, 10))


def test_a_free_after_a_clear_takes_nothing_from_newer_blocks():
    agent = leaking()
    agent.holdings.clear(ALLOC)
    assert not live(agent.profile())
    agent.send(Kind.ALLOCATIONS, ("f", 0, 3, 30, 30 - 100, 3))
    (row,) = allocated(agent.profile()).rows
    assert (row.count, row.bytes, row.live_bytes) == (3, 30, 30)


def test_blocks_of_an_earlier_start_are_not_called_live():
    agent = leaking().start(ALLOC, AllocationsPlan(each=1))
    agent.send(Kind.ALLOCATIONS, ("f", 0, 1, 7, 7, 1))
    reply = allocated(agent.profile())
    assert (reply.bytes, reply.live_bytes, reply.untracked_bytes) == (107, 7, 100)
    assert not reply.estimated
    first, second = leaking().profile(), leaking(now=START + 1000 * MS).profile()
    assert live(combine([(1, first), (1, second)])) == {"f": 100}
    assert live(combine([(1, first), (2, second)])) == {"f": 200}


def test_figures_are_estimates_if_the_plan_samples_even_when_nothing_was_picked():
    agent = Agent().start(ALLOC, AllocationsPlan(each=1000)).send()
    assert allocated(agent.profile()).estimated
    assert allocated(combine([(1, agent.profile()), (2, leaking(pid=2).profile())])).estimated
    agent.holdings.clear(ALLOC)
    agent.start(ALLOC, AllocationsPlan(each=0, size_limit=4096)).send()
    assert not allocated(agent.profile()).estimated


def test_counted_allocations_have_no_live_bytes():
    agent = Agent().start(ALLOC, AllocationsPlan(count_only=True))
    profile = agent.send(Kind.ALLOCATIONS, ("f", 0, 10, 100, 0, 0)).profile()
    reply = allocated(profile)
    assert not (reply.HasField("live_bytes") or reply.rows[0].HasField("live_bytes"))
    assert (reply.count, reply.estimated) == (10, False)
    with pytest.raises(BadRequest, match="only counted"):
        select(profile, Selector(measure="MEASURE_LIVE_BYTES"))


def test_exceptions_by_class_thread_stack_and_time(source):
    reply = source.exceptions(stacks=True)
    assert [(row.name, row.count) for row in reply.rows] == [("KeyError", 7), ("OSError", 1)]
    assert [(row.thread, row.count) for row in reply.threads[:2]] == [("main", 5), ("worker", 2)]
    assert [(row.name, row.line, row.total_count) for row in reply.tree[:3]] == [
        ("main", 4, 5),
        ("get", 7, 5),
        ("KeyError", 0, 5),
    ]
    assert sum(point.count for point in reply.points) == reply.coverage.samples == 8
    assert sum(point.span_ns for point in reply.points) == 1250 * MS
    assert source.exceptions(functions=["OSError"]).coverage.samples == 1


def test_the_rates_of_processes_add_up():
    parts = []
    for pid in 1, 2:
        agent = Agent(pid=pid).start(EXCEPTIONS, ExceptionsPlan())
        for _ in range(8):
            agent.send(Kind.EXCEPTIONS, ("f KeyError", 0, 25))
        parts.append((pid, agent.profile()))
    reply = exceptions(select(combine(parts), Selector(data=EXCEPTIONS)))
    assert {point.per_second for point in reply.points} == {200}
    assert [(row.pid, row.count) for row in reply.threads] == [(1, 200), (2, 200)]


def test_a_recording_that_saw_nothing_differs_from_none():
    agent = Agent().start(ALLOC, AllocationsPlan())
    assert not allocated(agent.profile()).rows
    with pytest.raises(BadRequest, match="holds no exceptions"):
        select(agent.profile(), Selector(data=EXCEPTIONS, filters=[FilterRule(patterns="a")]))


def test_probes_find_the_slow_and_the_repeated_query(source):
    reply = source.probes(stacks=True)
    assert [(t.probe, t.count, t.dropped) for t in reply.tables] == [("files", 1, 0), ("sql", 3, 1)]
    assert [row.subject for row in reply.rows] == ["SELECT 1", "SELECT 1", "SELECT 2", "/etc/é"]
    assert [(f.function, f.line) for f in reply.rows[0].frames] == [("ask", 4), ("main", 0)]
    assert [row.HasField("amount") for row in reply.rows] == [True, True, True, False]
    (slowest,) = source.probes(["SQ*"], order="duration", limit=1).rows
    assert (slowest.subject, slowest.duration_ns) == ("SELECT 2", 22 * MS)
    group = source.probes(order="count").groups[0]
    assert (group.subject, group.count, group.total_ns, group.amount) == ("SELECT 1", 2, 25 * MS, 4)
    assert source.probes(limit=1).rows[0].probe == "files"
    assert source.probes(threads=["worker"]).total_rows == 1
    during = select(shop().profile(), between(15, 16, data="RECORDING_PROBES"))
    assert during.samples.runs.subject.tolist() == ["SELECT 1"]
