"""Each tool's own reader finds the agent's figures in our exports."""

import io
import json
import pstats
import re

import pytest

from tests.ynpd.agent_batches import shop
from tests.ynpd.export.exports import exported
from tests.ynpd.export.readers import chrome_self_times, firefox_profiler, pprof
from ynp.v1.view_pb2 import MEASURE_COUNT, MEASURE_LIVE_BYTES
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import ALLOC, EXCEPTIONS, PROBES, TRACING

SHOP = shop().profile()


@pytest.mark.parametrize(
    ("selector", "line"),
    [
        ({}, "main (app.py:0);fib (app.py:0) 20000"),
        ({"data": ALLOC}, "main (app.py:3);churn (app.py:9) 900000"),
        ({"measure": MEASURE_COUNT}, "main (app.py:3);churn (app.py:9) 9000"),
        ({"measure": MEASURE_LIVE_BYTES}, "main (app.py:2);leak (app.py:5) 64000"),
        ({"data": EXCEPTIONS}, "main (app.py:5);OSError (app.py:0) 1"),
    ],
)
def test_collapsed(selector, line):
    assert line in exported(SHOP, "collapsed", **selector).decode().splitlines()


def test_pstats_has_real_and_primitive_calls(tmp_path):
    (tmp_path / "x").write_bytes(exported(SHOP, "pstats"))
    stats = pstats.Stats(str(tmp_path / "x"), stream=io.StringIO())
    stats.print_stats().print_callers()
    assert re.search(r"9/3 +0.054 .*\(fib\)", stats.stream.getvalue())
    assert stats.stats["app.py", 1, "fib"][4]["app.py", 1, "main"] == (2, 2, 0.02, 0.05)
    assert stats.stats["lib.py", 1, "y (dropped)"][:2] == (40, 40)


@pytest.mark.parametrize(
    ("selector", "options", "row"),
    [
        ({}, ["-sample_index=calls"], r" 9 .* fib"),
        ({}, [], r" 54ms .* fib"),
        ({"data": ALLOC}, ["-unit=B"], r" 900000B .* churn"),
        ({"data": ALLOC}, ["-sample_index=alloc_objects"], r" 3000 .* leak"),
        ({"measure": MEASURE_LIVE_BYTES}, ["-unit=B"], r" 80000B +100% .* leak"),
        ({"data": EXCEPTIONS}, [], r" 7 .* KeyError"),
    ],
)
def test_pprof(selector, options, row, tmp_path):
    data = exported(SHOP, "pprof", **selector)
    assert re.search(row, pprof(tmp_path, data, "-top", *options).stdout)


@pytest.mark.parametrize(
    ("data", "unit", "total"),
    [(TRACING, "nanoseconds", 77 * 10**6), (ALLOC, "bytes", 980_000), (EXCEPTIONS, "none", 8)],
)
def test_speedscope_states_its_unit(data, unit, total):
    profiles = json.loads(exported(SHOP, "speedscope", data=data))["profiles"]
    assert {each["unit"] for each in profiles} == {unit}
    assert sum(each["events"][-1]["at"] for each in profiles) == total


@pytest.mark.parametrize(
    ("data", "name", "amount"),
    [
        (TRACING, "fib", 50),
        (ALLOC, "leak", 80_000),
        (EXCEPTIONS, "KeyError", 5),
        (PROBES, "sql", 3),
    ],
)
def test_the_firefox_profiler(data, name, amount, tmp_path):
    asked, listed, figure = "functions", "functions", "selfSamples"
    if data == PROBES:
        asked, listed, figure = "markers", "byType", "count"
    with firefox_profiler(tmp_path, exported(SHOP, "firefox", data=data)) as ask:
        reply = ask(asked, 0)
    assert {e.get("markerName") or e["name"]: e[figure] for e in reply[listed]}[name] == amount


def test_chrome_has_events_that_nest_and_async_ones_that_do_not(tmp_path):
    data = exported(SHOP, "chrome", data=PROBES)
    phases = [e["ph"] for e in json.loads(data)["traceEvents"] if e["cat"] == "sql"]
    assert phases == ["X", "X", "b", "e"]
    assert chrome_self_times(tmp_path, data)["do SELECT 1"] == 25_000


@pytest.mark.parametrize(
    ("name", "data"),
    [("chrome", TRACING), ("chrome", ALLOC), ("pstats", EXCEPTIONS), ("pprof", PROBES)],
)
def test_a_format_with_no_true_meaning_is_refused(name, data):
    with pytest.raises(BadRequest, match=f"{name} cannot show"):
        exported(SHOP, name, data=data)
