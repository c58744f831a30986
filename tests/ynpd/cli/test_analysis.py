"""Filters, the function views, diffs and the library, through the `ynp` command."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.waiting import until
from tests.ynpd.recordings import Run, profile_of
from tests.ynpd.server.harness import running
from ynp import InvalidArgument, connect, filter_sets
from ynp_attach.records import Function
from ynpd.cli import application
from ynpd.profile.snapshot import write_snapshot

LOUD = "q\x1b[2J\x07"


@pytest.fixture
def config():
    filter_sets.sets_path().parent.mkdir()
    return filter_sets.sets_path()


@pytest.fixture
def names(ynp):
    def of(*words):
        rows = json.loads(ynp(*words, "--json"))["rows"]
        return [row["name"] + "*" * row["opaque"] for row in rows]

    return of


def saved(path, query, render):
    def stack(*dotted):
        return tuple((Function(name, module, f"{module}.py", 1), 2) for module, name in dotted)

    first = stack(("app", "main"), ("lib", "x"), ("lib", "y"), ("lib.sub", LOUD))
    runs = [Run(first, count=query), Run(stack(("app", "main"), ("app", "draw")), query, render)]
    with path.open("wb") as file:
        write_snapshot(profile_of(runs), file)
    return path


@pytest.fixture
def file(tmp_path):
    return saved(tmp_path / "a.ynp", 6, 4)


def test_the_order_of_include_and_exclude_counts(file, names):
    tree = "report", file, "--view", "tree"
    assert names(*tree, "--exclude", "lib", "--include=lib.sub") == ["main", "x*", LOUD, "draw"]
    assert names(*tree, "--include=lib.sub", "--exclude", "lib") == ["main"]


def test_the_stacks_and_the_timeline_show_filtered_frames(ynp, tmp_path):
    file = saved(tmp_path / "a.ynp", 60, 40)
    moment = "report", file, "--view", "stacks", "--exclude", "lib", "--at"
    assert "  x* (lib.py:2)\n  main (app.py:2)\n" in ynp(*moment, "+100ms")
    assert "  draw (app.py:2)\n  main (app.py:2)\n" in ynp(*moment, "+900ms")
    timeline = ynp("report", file, "--view", "timeline", "--exclude", "lib", "--json")
    tops = {(each["function"], each["opaque"]) for each in json.loads(timeline)["functions"]}
    assert tops == {("x", True), ("draw", False)}


def test_named_sets_are_edited_and_switched(ynp, names, file, config):
    config.write_bytes(b'\xef\xbb\xbf\r\nMine = ["lib."]\r\nall = ["@mine", "@all", "@stdlib"]\r\n')
    assert "@all            on" in ynp("filters", "on", "@ALL")
    assert names("report", file) == ["x*", "draw", "main"]
    assert LOUD in names("report", file, "--no-filters")
    assert "x* (lib.py:2) 6" in ynp("export", file, "-f", "collapsed", "-o", "-")
    filter_sets.switch(["all"], on=False)
    assert filter_sets.switched_on() == []
    config.write_text("empty = []")
    filter_sets.switch(["empty"], on=True)
    assert LOUD in names("report", file)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a = [", "filters.toml"),
        ('a = "b"', "not a list"),
        ("a = []\nA = []", "already"),
        ("", "no filter set"),
    ],
)
def test_a_wrong_file_of_sets_names_the_cause(config, content, cause):
    config.write_text(content)
    with pytest.raises(InvalidArgument, match=cause):
        filter_sets.expand("@a")


@pytest.mark.parametrize(
    "words", [("--by", "thread"), ("--view", "callers"), ("--view", "lines", "--of", "q*")]
)
def test_views_fit_and_keep_control_characters_from_the_terminal(ynp, file, words):
    shown = ynp("report", file, *words)
    assert r"q\x1b[2J\x07" in shown
    assert "\x1b" not in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_diff_fails_only_above_the_bar(ynp, names, file, tmp_path, capfd):
    longer, worse = saved(tmp_path / "b.ynp", 60, 40), saved(tmp_path / "c.ynp", 15, 35)
    ynp("diff", file, longer, "--fail-above", "0")
    assert application.run(["diff", str(file), str(worse), "--fail-above", "25%"]) == 1
    out, err = capfd.readouterr()
    assert "+30.0%" in out and "grew by 30.0%" in err
    ranges = "--old-to", "+45ms", "--from", "+60ms", "--exclude", "lib"
    assert set(names("diff", file, file, *ranges)[:2]) == {"x*", "draw"}
    assert "not a percentage" in ynp("diff", file, file, "--fail-above", "nan", status=2)


def test_a_range_counts_from_a_files_start_or_end(file, names):
    assert names("report", file, "--from", "-25ms") == ["draw", "main"]
    assert "draw" not in names("report", file, "--to", "+25ms")
    assert names("report", file, "--to", "+1h") == names("report", file)


def test_the_library(ynp, file, monkeypatch):
    with tempfile.TemporaryDirectory() as state, running(Path(state)) as daemon:
        monkeypatch.setenv("YNP_ADDRESS", f"unix:{daemon.socket}")
        shutil.copy(file, daemon.folder)
        (listed,) = json.loads(ynp("snapshots", "--json"))["snapshots"]
        assert ynp("analyze", listed["id"]) == "a.ynp is ready.\n"
        ynp("diff", file, listed["id"], "--fail-above", "0")
        assert ynp("delete", listed["id"]) == "Deleted a.ynp.\n"


def test_a_sessions_default_filters(ynp, daemon, launch):
    options = "exclude=__main__,include=__main__.unit,sampling"
    session = ynp("attach", launch("service.py").pid, options).strip()
    with connect() as client:
        source = client.source(session)
        until(lambda: "unit" in {row.name for row in source.grid().rows})
        frames = [frame for each in source.stacks().threads for frame in each.frames]
        frames += source.timeline().functions
        assert frames
        assert {frame.function for frame in frames} <= {"<module>", "unit"}
        assert {row.name for row in source.grid().rows} == {"<module>", "unit"}
        assert "nested" in {row.name for row in source.grid(filters=[]).rows}
