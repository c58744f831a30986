"""Each tool's own reader finds the grid's times in our exports."""

import io
import json
import pstats
from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.ynpd.export.exports import CLOCKS, DEEP, SHOP, exported
from tests.ynpd.export.readers import chrome_self_times, firefox_profiler
from tests.ynpd.recordings import MS, Run, profile_of, recordings
from ynp.v1.common_pb2 import CLOCK_CPU, CLOCK_WALL
from ynp.v1.view_pb2 import Selector
from ynpd.analysis.grid import grid
from ynpd.analysis.select import select

CASES = pytest.mark.parametrize(
    ("profile", "clock"),
    [(SHOP, CLOCK_WALL), (SHOP, CLOCK_CPU), (DEEP, CLOCK_WALL)],
    ids=["wall", "cpu", "deep"],
)


def self_ns(profile, clock):
    rows = grid(select(profile, Selector(clock=clock))).rows
    return {row.name: row.self_ns for row in rows if row.self_ns}


@CASES
def test_pstats(profile, clock, tmp_path):
    (tmp_path / "x.pstats").write_bytes(exported(profile, "pstats", clock=clock))
    stats = pstats.Stats(str(tmp_path / "x.pstats"), stream=io.StringIO())
    stats.sort_stats("cumulative").print_stats().print_callers().print_callees()
    rows = grid(select(profile, Selector(clock=clock))).rows
    assert {key[2]: figures[1:4] for key, figures in stats.stats.items()} == {
        row.name: (row.total_samples, row.self_ns / 1e9, row.total_ns / 1e9) for row in rows
    }
    if profile is DEEP:
        callers = stats.stats["app.py", 1, "again"][4]
        assert {key[2]: figures[3] for key, figures in callers.items()} == {
            "main": 0.01,
            "again": 0.01,
        }


@CASES
def test_the_firefox_profiler(profile, clock, tmp_path):
    data, found = exported(profile, "firefox", clock=clock), Counter()
    with firefox_profiler(tmp_path, data) as ask:
        for number in range(len(json.loads(data)["threads"])):
            functions = ask("functions", number)["functions"]
            found.update({each["name"]: each["selfSamples"] * 1e6 for each in functions})
    assert +found == pytest.approx(self_ns(profile, clock), abs=10)


@CASES
def test_chromes_trace_engine(profile, clock, tmp_path):
    found = chrome_self_times(tmp_path, exported(profile, "chrome", clock=clock))
    in_ns = +Counter({name: round(microseconds * 1000) for name, microseconds in found.items()})
    assert in_ns == pytest.approx(self_ns(profile, clock), abs=10)


@given(recording=recordings(), clock=st.sampled_from(CLOCKS))
@example(recording=([Run(("main", *["again"] * 10_000))], [MS]), clock=CLOCK_WALL)
def test_events_nest_and_add_up_to_the_grid(recording, clock):
    def add_up(events):
        totals, open_frames, before = Counter(), [], 0
        for opens, name, at in events:
            assert at >= before
            totals[open_frames[-1] if open_frames else None] += at - before
            before = at
            if opens:
                open_frames.append(name)
            else:
                assert open_frames.pop() == name
        assert not open_frames
        del totals[None]
        return totals

    profile = profile_of(*recording)
    file = json.loads(exported(profile, "speedscope", clock=clock))
    names = [frame["name"] for frame in file["shared"]["frames"]]
    threads = [
        [(e["type"] == "O", names[e["frame"]], e["at"]) for e in each["events"]]
        for each in file["profiles"]
    ]
    assert sum(map(add_up, threads), Counter()) == self_ns(profile, clock)

    by_tid = {}
    for event in json.loads(exported(profile, "chrome", clock=clock))["traceEvents"]:
        if event["ph"] != "M":
            call = event["ph"] == "B", event["name"], round(event["ts"] * 1000)
            by_tid.setdefault(event["tid"], []).append(call)
    assert sum(map(add_up, by_tid.values()), Counter()) == self_ns(profile, clock)
