"""The grid equals a count made sample by sample."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from tests.ynpd.recordings import MS, Run, profile_of, recordings
from ynp.v1.common_pb2 import CLOCK_CPU, CLOCK_GIL, CLOCK_WALL
from ynp.v1.view_pb2 import Selector
from ynp_attach.records import Function
from ynpd.analysis.grid import grid
from ynpd.analysis.select import select


@given(recordings(), st.sampled_from([CLOCK_WALL, CLOCK_CPU, CLOCK_GIL]))
def test_recursion_counts_once_on_every_clock(recording, clock):
    runs, weights_ns = recording
    expected = {
        field: Counter() for field in ("self_ns", "total_ns", "self_samples", "total_samples")
    }
    for run in runs:
        wall_ns = sum(weights_ns[run.first :][: run.count])
        ns = {CLOCK_WALL: wall_ns, CLOCK_CPU: run.cpu_ns, CLOCK_GIL: wall_ns * run.gil}[clock]
        for unit, amount in {"ns": ns, "samples": run.count if ns else 0}.items():
            expected[f"self_{unit}"][run.stack[-1]] += amount
            expected[f"total_{unit}"].update(dict.fromkeys(run.stack, amount))

    reply = grid(select(profile_of(runs, weights_ns), Selector(clock=clock)))
    for field, amounts in expected.items():
        assert Counter({row.name: getattr(row, field) for row in reply.rows}) == amounts
    assert [row.self_ns for row in reply.rows] == sorted(r.self_ns for r in reply.rows)[::-1]
    assert reply.coverage.total_ns == expected["self_ns"].total()
    assert reply.coverage.samples == expected["self_samples"].total()


def test_a_row_is_a_function_whatever_its_lines():
    work, namesake = Function("work", "a", "a.py", 3), Function("work", "b", "b.py", 9)
    runs = [Run(((work, 4),)), Run(((work, 5),), first=1), Run(((namesake, 10),), first=2)]
    reply = grid(select(profile_of(runs), Selector()), limit=1)
    (row,) = reply.rows
    assert (row.module, row.file, row.line, row.self_ns) == ("a", "a.py", 3, 20 * MS)
    assert reply.total_rows == 2
    assert not row.HasField("calls")


def test_a_stack_ten_thousand_deep():
    runs = [Run(("main", *["even", "odd"] * 5000), count=3), Run(("main", "even"), first=3)]
    rows = grid(select(profile_of(runs), Selector())).rows
    found = [(row.name, row.self_samples, row.total_samples) for row in rows]
    assert found == [("odd", 3, 3), ("even", 1, 4), ("main", 0, 4)]
