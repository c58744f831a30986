"""Filters, the function views, diffs and the library, through the `ynp` command."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ynp
from tests.ynpd.recordings import Run, profile_of
from tests.ynpd.server.conftest import start_daemon, state  # noqa: F401
from ynp import filter_sets
from ynp_attach.records import Function
from ynpd.profile.snapshot import write_snapshot

YNP = Path(sys.executable).with_name("ynp")
LOUD = "q\x1b[2J\x07"


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "ynp").mkdir()
    return tmp_path / "ynp" / "filters.toml"


def run(*words, status=0, address="embedded"):
    environment = os.environ | {"YNP_ADDRESS": address}
    done = subprocess.run([YNP, *words], capture_output=True, text=True, env=environment)
    assert done.returncode == status, done.stderr
    return done


def names(*words, **options):
    rows = json.loads(run(*words, "--json", **options).stdout)["rows"]
    return [row["name"] + "*" * row["opaque"] for row in rows]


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


def test_the_order_of_include_and_exclude_counts(file):
    tree = "report", file, "--view", "tree"
    assert names(*tree, "--exclude", "lib", "--include=lib.sub") == ["main", "x*", LOUD, "draw"]
    assert names(*tree, "--include=lib.sub", "--exclude", "lib") == ["main"]


def test_the_stacks_and_the_timeline_show_filtered_frames(tmp_path):
    file = saved(tmp_path / "a.ynp", 60, 40)
    moment = "report", file, "--view", "stacks", "--exclude", "lib", "--at"
    assert "  x* (lib.py:2)\n  main (app.py:2)\n" in run(*moment, "+100ms").stdout
    assert "  draw (app.py:2)\n  main (app.py:2)\n" in run(*moment, "+900ms").stdout
    timeline = run("report", file, "--view", "timeline", "--exclude", "lib", "--json").stdout
    tops = {(each["function"], each["opaque"]) for each in json.loads(timeline)["functions"]}
    assert tops == {("x", True), ("draw", False)}


def test_named_sets_are_edited_and_switched(file, config):
    config.write_bytes(b'\xef\xbb\xbf\r\nMine = ["lib."]\r\nall = ["@mine", "@all", "@stdlib"]\r\n')
    assert "@all            on" in run("filters", "on", "@ALL").stdout
    assert names("report", file) == ["x*", "draw", "main"]
    assert LOUD in names("report", file, "--no-filters")
    assert "x* (lib.py:2) 6" in run("export", file, "-f", "collapsed", "-o", "-").stdout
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
    with pytest.raises(ynp.InvalidArgument, match=cause):
        filter_sets.expand("@a")


@pytest.mark.parametrize(
    "words", [("--by", "thread"), ("--view", "callers"), ("--view", "lines", "--of", "q*")]
)
def test_views_fit_and_keep_control_characters_from_the_terminal(file, words):
    shown = run("report", file, *words).stdout
    assert r"q\x1b[2J\x07" in shown
    assert "\x1b" not in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_diff_fails_only_above_the_bar(file, tmp_path):
    longer, worse = saved(tmp_path / "b.ynp", 60, 40), saved(tmp_path / "c.ynp", 15, 35)
    run("diff", file, longer, "--fail-above", "0")
    failed = run("diff", file, worse, "--fail-above", "25%", status=1)
    assert "+30.0%" in failed.stdout
    assert "grew by 30.0%" in failed.stderr
    ranges = "--old-to", "+45ms", "--from", "+60ms", "--exclude", "lib"
    assert set(names("diff", file, file, *ranges)[:2]) == {"x*", "draw"}
    assert "not a percentage" in run("diff", file, file, "--fail-above", "nan", status=2).stderr


def test_the_library_and_a_sessions_default_filters(start_daemon, launch, file):  # noqa: F811
    daemon = start_daemon()
    at = {"address": f"unix:{daemon.socket}"}
    shutil.copy(file, daemon.folder)
    (listed,) = json.loads(run("snapshots", "--json", **at).stdout)["snapshots"]
    assert run("analyze", listed["id"], **at).stdout == "a.ynp is ready.\n"
    run("diff", file, listed["id"], "--fail-above", "0", **at)
    assert run("delete", listed["id"], **at).stdout == "Deleted a.ynp.\n"

    options = "exclude=__main__,include=__main__.unit,sampling"
    session = run("attach", str(launch("service.py").pid), options, **at).stdout.strip()
    with ynp.connect(at["address"]) as client:
        while "unit" not in (shown := {row.name for row in client.source(session).grid().rows}):
            pass
        assert shown == {"<module>", "unit"}
        frames = [
            frame for each in client.source(session).stacks().threads for frame in each.frames
        ]
        frames += client.source(session).timeline().functions
        assert frames
        assert {frame.function for frame in frames} <= shown
        assert "nested" in {row.name for row in client.source(session).grid(filters=[]).rows}
