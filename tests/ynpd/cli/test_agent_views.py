"""`ynp report`, `export` and `diff` on what the agent recorded in a real target."""

import json
import re

import pytest

from tests.ynpd.cli.till import HOSTILE, till  # noqa: F401


@pytest.fixture
def files(till):  # noqa: F811
    return till / "all.ynp", till / "dropping.ynp"


@pytest.fixture
def report(ynp, files):
    return lambda *flags: ynp("report", files[0], *flags)


def has(text, pattern):
    return re.search(pattern, text, re.MULTILINE)


def by_name(text):
    return {row["name"]: row for row in json.loads(text)["rows"]}


def test_traced_views_have_calls_and_their_average(report):
    assert by_name(report("--json"))["price"]["calls"] == "20"
    for view in ["grid"], ["tree"], ["callers", "--of", "price"]:
        text = report("--data", "tracing", "--view", *view)
        assert has(text, r"CALLS +AVERAGE")
        assert has(text, r" 20 +[\d.]+ ms +price")
        assert has(text, r"^[\d,]+ calls: ") and "sample" not in text


def test_a_dropped_function_is_marked_and_explained(ynp, files):
    for command in ["report"], ["report", "--view", "tree"], ["diff", files[0]]:
        text = ynp(*command, files[1])
        assert "tiny [dropped]" in text and "tracing=full drops none" in text
    assert "dropped" not in ynp("report", files[0])


def test_a_diff_has_the_calls_of_both_sides(ynp, files):
    assert has(ynp("diff", *files), r" 20 +0 +[\d.]+ ms +- +price")


def test_allocations_sorted_by_live_bytes_find_the_leak(report):
    rows = by_name(report("--view", "allocations", "--json"))
    assert int(rows["churn"]["bytes"]) == pytest.approx(10e6, rel=0.05)
    assert int(rows["leak"]["live_bytes"]) == pytest.approx(5e6, rel=0.05)
    assert int(rows["leak"]["count"]) >= 5
    assert "churn" in report("--data", "alloc").splitlines()[1]
    live = report("--view", "allocations", "--sort", "Live")
    assert live.split()[0] == "LIVE%" and "leak" in live.splitlines()[1]
    assert "These are estimates" in live
    assert has(report("--view", "allocations", "--by", "line"), r"leak +till.py:23$")
    assert has(report("--view", "allocations", "--by", "stack"), r"serve .*\n.* churn \(till")


def test_an_export_weighs_allocations_by_the_measure(ynp, files):
    stacks = ynp("export", files[0], "-o", "-", "-f", "collapsed", "--measure", "live")
    stack, weight = max(
        (line.rsplit(" ", 1) for line in stacks.splitlines()), key=lambda pair: int(pair[1])
    )
    assert "leak" in stack and int(weight) == pytest.approx(5e6, rel=0.05)


def test_exceptions_by_class_thread_stack_and_time(report):
    assert by_name(report("--view", "exceptions", "--json"))["KeyError"]["count"] == "7"
    text = report("--view", "exceptions")
    assert has(text, r"70.0 +7 +KeyError") and has(text, r"^Rate: [\d.,]+ a second")
    assert f"{HOSTILE}\\x1b[31m" in text and "\x1b" not in text
    assert has(report("--data", "exceptions", "--by", "thread"), r"7 +\d+ +MainThread +KeyError")
    assert has(
        report("--data", "exceptions", "--by", "stack"), r"lookup \(till.py:31\)\n.*KeyError"
    )
    assert "and 3 more exceptions" in report("--data", "exceptions", "--limit", "1")
    counts = re.findall(
        r"^[\d:. -]+\.\d{3} +(\d+)", report("--data", "exceptions", "--by", "time"), re.M
    )
    assert sum(map(int, counts)) == 10


def test_probes_as_events_or_by_subject(report):
    text = report("--view", "probes", "--stacks")
    assert has(text, r"^sql: 4 events; \d+ older were dropped")
    assert has(text, r"select \?\n  query \(.*till.py:35\)")
    assert "secret" not in text and "\x1b" not in text
    assert has(report("--probe", "sql", "--by", "subject"), r"^ +[1-3] .*select \?$")
    assert "No events are selected" in report("--probe", "files")

    def column(field, *flags):
        return [
            row[field] for row in json.loads(report("--view", "probes", "--json", *flags))["rows"]
        ]

    times = [int(each) for each in column("duration_ns")]
    assert times == sorted(times, reverse=True)
    assert "img" in column("subject", "--sort", "time")[-1]


def test_a_mistyped_probe_is_named_with_the_nearest(ynp, files):
    assert "Did you mean `sockets`?" in ynp("report", files[0], "--probe", "socket", status=2)
    assert "files, http" in ynp("report", files[0], "--probe", "z*", status=2)


@pytest.mark.parametrize(
    ("view", "name", "option"),
    [
        ("allocations", "alloc", "alloc_each=1000"),
        ("exceptions", "exceptions", "exceptions=on"),
        ("probes", "probes", "'probe_on=*'"),
    ],
)
def test_a_missing_recording_says_how_to_start_it(ynp, files, view, name, option):
    error = ynp("report", files[1], "--view", view, status=1)
    assert f"`ynp start SESSION {name}`, or `ynp record PID -O {option}`" in error


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ("--view allocations --by class", "function, line, stack"),
        ("--view probes --sort live", "slowest, time, count"),
        ("--view exceptions --sort count", "--view allocations or probes"),
        ("--view grid --probe sql", "--view probes"),
        ("--stacks --by subject", "Leave out"),
    ],
)
def test_flags_that_do_not_fit_the_view_are_wrong_usage(ynp, flags, remedy):
    assert remedy in ynp("report", "unopened.ynp", *flags.split(), status=2)
