"""`ynp record` with the agent's options: from the first line, with the program none the wiser."""

import json
import os
import pstats
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import interpreters
from tests.conftest import TARGETS
from ynp import connect
from ynp_attach.probe_names import PROBES
from ynpd.cli.gate import obstacle

SCRIPT = TARGETS / "first_line.py"
FIB_CALLS = 67


@pytest.fixture
def record(start_ynp, daemon):
    """Returns the program's line, the reply of the view, and standard error."""

    def run(options, *command, **popen):
        process = start_ynp("record", "--json", "-O", options, "--", *command, **popen)
        out, err = process.communicate(timeout=60)
        assert process.returncode == 0, err
        line, _, reply = out.partition("\n")
        return line + "\n", json.loads(reply), err

    return run


def calls(reply):
    return {row["name"]: int(row["calls"]) for row in reply["rows"]}


def cprofiles_counts(python):
    subprocess.run([python.path, "-m", "cProfile", "-o", "peer", SCRIPT], capture_output=True)
    counts = pstats.Stats("peer").stats.items()
    return {name: count for (file, _, name), (_, count, *_) in counts if file == str(SCRIPT)}


@pytest.mark.parametrize("form", ["module", "text", "console script"])
def test_each_way_to_start_a_program(ynp, record, form):
    code = "import first_line; first_line.main()"
    Path("tool").write_text(f"#!{sys.executable}\n{code}\n")
    Path("tool").chmod(0o755)
    Path("first_line.py").write_text(SCRIPT.read_text())
    command = {
        "module": [sys.executable, "-m", "first_line"],
        "text": [sys.executable, "-c", code],
        "console script": ["./tool"],
    }[form]
    *_, err = record("tracing=full", *command)
    assert "start is not" not in err

    report = ynp("report", next(Path().glob("*.ynp")), "--view", "grid", "--json")
    assert calls(json.loads(report))["fib"] == FIB_CALLS


@pytest.mark.parametrize("path", [None, "", "own"])
def test_the_program_sees_nothing_of_the_hold(record, path):
    Path("own").mkdir()
    Path("own/sitecustomize.py").write_text("import os; os.environ['CUSTOMIZED'] = 'yes'")
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env |= {} if path is None else {"PYTHONPATH": path}
    command = interpreters.require("3.12").path, SCRIPT
    line, reply, _ = record("exceptions=on", *command, env=env)
    assert line == subprocess.check_output(command, env=env, text=True)
    assert {row["name"]: int(row["count"]) for row in reply["rows"]}["ValueError"] == 1


def test_all_four_at_once_count_as_cprofile_and_do_not_show_in_each_other(
    start_ynp, daemon, python
):
    shutil.copy(TARGETS / "every_probe.py", ".")
    script = Path("both.py").absolute()
    script.write_text(f"{SCRIPT.read_text()}import every_probe\n")
    command = python.path, script
    options = "tracing=full,alloc_each=0,alloc_size_limit=200000,exceptions=on,probe_on=*"
    process = start_ynp("record", "-o", "all.ynp", "-O", options, "--", *command)
    out, err = process.communicate(timeout=60)
    assert process.returncode == 0, err
    assert "start is not" not in err
    assert out.startswith(subprocess.check_output(command, text=True))

    with connect(daemon.address) as client:
        source = client.source(daemon.open_file("all.ynp"))
        grid, made = source.grid().rows, source.allocations().rows
        raised, probes = source.exceptions(stacks=True), source.probes(stacks=True)
    own = {row.name: row.calls for row in grid if row.file == str(script)}
    assert own == cprofiles_counts(python) and own["fib"] == FIB_CALLS
    counts = {(row.module, row.name.rpartition(".")[2]): row.calls for row in grid}
    assert counts["sqlite3", "execute"] == 6  # a watched function in C, and one in Python
    assert counts["http.client", "putrequest"] == 3
    assert {row.name: row.count for row in made}["chore"] == 3
    assert {row.name: row.count for row in raised.rows}["OperationalError"] == 3
    assert {table.probe for table in probes.tables} == set(PROBES)
    rows = *grid, *made, *raised.tree, *probes.rows
    everything = b" ".join(row.SerializeToString() for row in rows)
    assert not re.search(b"secret|resident|probed_|probe_[a-z]", everything)


@pytest.mark.parametrize(
    ("options", "file", "said"),
    [
        ("exceptions=on", "a.html", r"Saved \d+ exceptions"),
        ("exceptions=on,probe_on=sql", "a.trace.json", "Saved 9 events"),
        ("probe_on=sql", "a.ynp", "Saved 9 events"),
    ],
)
def test_the_file_has_what_was_asked_for(start_ynp, daemon, options, file, said):
    command = sys.executable, TARGETS / "every_probe.py"
    out, err = start_ynp("record", "-o", file, "-O", options, "--", *command).communicate()
    assert re.search(said, out), err


def test_a_format_that_cannot_show_it_is_refused_before_the_launch(ynp):
    error = ynp("record", "-o", "a.html", "-O", "probe_on=sql", "--", "touch", "ran", status=2)
    assert "cannot show the events of probes" in error and not list(Path().iterdir())


def test_probes_that_saw_nothing_are_not_said_to_be_missing(start_ynp, daemon):
    process = start_ynp("record", "-O", "probe_on=sql", "--", sys.executable, SCRIPT)
    out, _ = process.communicate(timeout=60)
    assert "No events" in out and "ynp start" not in out


def test_a_missed_start_is_said(start_ynp, daemon):
    command = sys.executable, "-I", TARGETS / "agent_rounds.py", "busy"
    process = start_ynp("record", "-d", "0.2", "-O", "alloc_each=10", "--", *command)
    process.wait(60)
    out, err = process.communicate()
    assert "start is not in the recording: Python runs with -I" in err and "work" in out


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("python3.13t -X dev -W error app.py -I", None),
        ("python -um app -S", None),
        ("python -c -I", None),
        ("python -Xfrozen_modules=off -uE app.py", "-E"),
        ("python -W error -S", "-S"),
        ("sh -c python", "neither"),
    ],
)
def test_what_cannot_be_held(command, named):
    found = obstacle(command.split())
    assert named in found if named else found is None
