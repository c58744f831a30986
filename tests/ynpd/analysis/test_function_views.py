"""Callers, lines, grouped trees and diffs."""

from collections import Counter

import pytest
from hypothesis import given

from tests.ynpd.recordings import MS, Run, profile_of, recordings
from ynp.v1.common_pb2 import CLOCK_CPU
from ynp.v1.view_pb2 import GROUPING_PROCESS, GROUPING_THREAD, FilterRule, Selector
from ynp_attach.records import Function
from ynpd.analysis.callers import callers
from ynpd.analysis.diff import diff
from ynpd.analysis.grouping import grouped
from ynpd.analysis.lines import lines
from ynpd.analysis.select import select
from ynpd.analysis.tree import tree
from ynpd.profile.errors import BadRequest


def chosen(*runs, **selector):
    return select(profile_of(list(runs)), Selector(**selector))


def times(rows):
    return [(row.name, row.self_ns // MS, row.total_ns // MS) for row in rows]


def test_callers_and_callees_count_recursion_once():
    selection = chosen(
        Run(("main", "a", "f", "f", "f", "g"), count=3),
        Run(("main", "b", "f"), first=3, count=2),
        Run(("main", "g"), first=5),
    )
    reply = callers(selection, "app.f")
    assert times(reply.rows) == [("f", 20, 50)]
    assert sorted(times(reply.callers)) == [("a", 0, 30), ("b", 20, 20), ("f", 0, 30)]
    assert sorted(times(reply.callees)) == [("f", 0, 30), ("g", 30, 30)]
    assert times(callers(selection, "").rows) == [("g", 40, 40)]
    with pytest.raises(BadRequest, match="No function"):
        callers(selection, "h")


def test_lines_of_all_functions_by_time_and_of_one_in_order():
    f, g = Function("f", "app", "app.py", 1), Function("g", "app", "app.py", 20)
    selection = chosen(Run(((f, 7),), count=2), Run(((f, 3), (g, 21)), first=2, count=5))
    assert [(r.line, r.self_ns // MS) for r in lines(selection).rows] == [(21, 50), (7, 20), (3, 0)]
    assert [(r.line, r.total_ns // MS) for r in lines(selection, "f").rows] == [(3, 50), (7, 20)]


@given(recordings())
def test_a_tree_by_thread_is_each_threads_own_tree(recording):
    def paths(reply):
        spelled = []
        for row in reply.rows:
            spelled.append((*(spelled[row.parent] if row.parent >= 0 else ()), row.name))
        return +Counter({path: row.self_ns for path, row in zip(spelled, reply.rows, strict=True)})

    runs, weights_ns = recording
    expected = Counter()
    for run in runs:
        weight_ns = sum(weights_ns[run.first : run.first + run.count])
        expected[f"t{run.tid} ({run.tid})", *run.stack] += weight_ns
    selection = select(profile_of(runs, weights_ns), Selector())
    assert paths(tree(grouped(selection, GROUPING_THREAD))) == +expected
    assert {path[0] for path in paths(tree(grouped(selection, GROUPING_PROCESS)))} <= {"app (7)"}


def work(hot, cold):
    return Run(("main", "hot"), count=hot), Run(("main", "cold"), first=hot, count=cold)


def test_a_diff_is_fair_when_the_lengths_differ():
    same = diff(chosen(*work(2, 8)), chosen(*work(20, 80)))
    assert same.greatest_growth_percent == pytest.approx(0)
    assert (same.old_elapsed_ns, same.new_elapsed_ns) == (100 * MS, 1000 * MS)

    worse = diff(chosen(*work(2, 8)), chosen(*work(30, 10), Run(("main", "new"), 40, 10)))
    changes = {row.name: round(row.self_change_percent) for row in worse.rows}
    assert list(changes.items()) == [("cold", -60), ("hot", 40), ("new", 20), ("main", 0)]
    assert worse.greatest_growth_percent == pytest.approx(40)


def test_a_diff_refuses_sides_that_cannot_be_compared():
    with pytest.raises(BadRequest, match="different clocks"):
        diff(chosen(*work(1, 1)), chosen(*work(1, 1), clock=CLOCK_CPU))
    with pytest.raises(BadRequest, match="old side has no samples"):
        diff(chosen(*work(1, 1), threads=["nobody"]), chosen(*work(1, 1)))


def test_a_stack_10000_deep_works_in_every_view():
    run = Run(("main", *["a", "b"] * 5000))
    deep = chosen(run)
    assert len(tree(grouped(deep, GROUPING_THREAD)).rows) == 10_002
    assert sorted(times(callers(deep, "a").callers)) == [("b", 0, 10), ("main", 0, 10)]
    assert len(lines(deep).rows) == len(diff(deep, deep).rows) == 3
    assert len(tree(chosen(run, filters=[FilterRule(patterns="app.a,app.b")])).rows) == 2
