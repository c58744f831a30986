"""Each tool's own reader finds the grid's times in our exports."""

import base64
import io
import json
import os
import pstats
import re
import shutil
import subprocess
from collections import Counter

import pytest
from hypothesis import given
from playwright.sync_api import sync_playwright

from tests import interpreters
from tests.ynpd.export.test_formats import CLOCKS, DEEP, SHOP, exported
from tests.ynpd.recordings import profile_of, recordings
from tests.ynpd.web.conftest import CHROMIUM_FLAGS
from ynp.v1.common_pb2 import CLOCK_CPU, CLOCK_WALL
from ynp.v1.view_pb2 import Selector
from ynpd.analysis.grid import grid
from ynpd.analysis.select import select

NODE_MODULES = interpreters.CACHE.parent / "tools" / "node" / "node_modules"
CASES = pytest.mark.parametrize(
    ("profile", "clock"),
    [(SHOP, CLOCK_WALL), (SHOP, CLOCK_CPU), (DEEP, CLOCK_WALL)],
    ids=["wall", "cpu", "deep"],
)


def self_ns(profile, clock):
    rows = grid(select(profile, Selector(clock=clock))).rows
    return {row.name: row.self_ns for row in rows if row.self_ns}


def package(name):
    if not shutil.which("node") or not (NODE_MODULES / name).exists():
        interpreters.lacking(f"{name}, for Node.js,")
    return NODE_MODULES / name


def output(*command, **options):
    return subprocess.check_output(command, encoding="utf-8", **options)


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
    program = package("@firefox-devtools/profiler-cli") / "dist" / "profiler-cli.js"
    data = exported(profile, "firefox", clock=clock)
    (tmp_path / "x.json").write_bytes(data)

    def ask(*words):
        environment = os.environ | {"PROFILER_CLI_SESSION_DIR": "."}
        return output("node", program, *words, cwd=tmp_path, env=environment)

    found = Counter()
    ask("load", "x.json")
    try:
        for number in range(len(json.loads(data)["threads"])):
            reply = json.loads(ask("thread", "functions", "--thread", f"t-{number}", "--json"))
            found.update({each["name"]: each["selfSamples"] * 1e6 for each in reply["functions"]})
    finally:
        ask("stop")
    assert +found == pytest.approx(self_ns(profile, clock), abs=10)


@CASES
def test_chromes_trace_engine(profile, clock, tmp_path):
    package("@paulirish/trace_engine")
    (tmp_path / "x.json").write_bytes(exported(profile, "chrome", clock=clock))
    script = __file__.replace("test_readers.py", "read_trace.mjs")
    found = json.loads(
        output("node", "--stack-size=7000", script, NODE_MODULES, tmp_path / "x.json")
    )
    in_ns = +Counter({name: round(microseconds * 1000) for name, microseconds in found.items()})
    assert in_ns == pytest.approx(self_ns(profile, clock), abs=10)


def speedscope_table(data, tmp_path):
    page = package("speedscope") / "dist" / "release" / "index.html"
    browser = shutil.which("chromium") or interpreters.lacking("Chromium")
    encoded = base64.b64encode(data).decode()
    (tmp_path / "x.js").write_text(f"speedscope.loadFileFromBase64('x.json', '{encoded}')")
    flags = [*CHROMIUM_FLAGS, "--enable-unsafe-swiftshader"]
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=browser, args=flags).new_page()
        tab.goto(f"{page.as_uri()}#localProfilePath={tmp_path / 'x.js'}&view=sandwich")
        tab.get_by_text("%)").first.wait_for(timeout=90_000)
        return tab.text_content("body")


@pytest.mark.parametrize("profile", [SHOP, DEEP], ids=["wall", "deep"])
def test_speedscope_in_a_browser(profile, tmp_path):
    shown = speedscope_table(exported(profile, "speedscope", threads=["t1"]), tmp_path)
    for row in grid(select(profile, Selector(threads=["t1"]))).rows:
        if row.self_ns:
            times = (f"{ns / 1e6:.2f}ms \\([^)]*\\)" for ns in (row.total_ns, row.self_ns))
            assert re.search("".join(times) + re.escape(row.name), shown)


@pytest.mark.parametrize("clock", CLOCKS)
@given(recording=recordings())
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
