"""`--children`, and how `record` ends when it or its command goes away."""

import json
import sys

import ynp as client_package
from tests.conftest import TARGETS
from tests.ynpd.sessions.families import worker
from tests.ynpd.sessions.unattended import until
from ynpd.sessions import keeper

PREFORK = TARGETS / "prefork.py"


def test_dump_of_a_wrapper(ynp, spawn):
    shell = spawn("sh", "-c", '"$0" "$1"; :', sys.executable, PREFORK)
    pids = [int(shell.stdout.readline()), worker(shell, "grandchild")]
    reply = json.loads(ynp("dump", shell.pid, "--children", "--json"))
    assert ("not Python" in reply["problem"], reply["threads"]) == (True, [])
    assert [child["pid"] for child in reply["children"]] == sorted(pids)
    assert "grandchild_work" in ynp("dump", pids[0], "--children")
    assert "Neither" in ynp("dump", spawn("sleep", "60").pid, "--children", status=1)


def test_attach_shows_who_began_a_session(ynp, daemon, launch):
    master = launch("prefork.py")
    pid = worker(master)
    parent = ynp("attach", master.pid, "--children").strip()
    assert ynp("sessions").count(parent) == 2
    assert f"Child of session {parent}" in ynp("status", f"pid:{pid}")


def test_record_of_a_script_sees_short_workers_and_orphans(start_ynp, tmp_path):
    script = '"$0" "$1" --worker short 1; (setsid "$0" "$1" --worker orphan 1.5 &); sleep 0.5'
    command = ["sh", "-c", script, sys.executable, PREFORK]
    record = start_ynp("record", "--children", "-o", "out.txt", "--", *command)
    assert record.wait(60) == 0, record.stderr.read()
    stacks = (tmp_path / "out.txt").read_text()
    assert "short_work" in stacks and "orphan_work" in stacks


def test_record_says_that_the_command_left_python(start_ynp):
    program = "import os, time\nend = time.time() + 0.7\nwhile time.time() < end: pass\n"
    program += "os.execvp('sleep', ['sleep', '0.5'])"
    record = start_ynp("record", "-o", "out.ynp", "--", sys.executable, "-c", program)
    out, err = record.communicate(timeout=60)
    assert "called exec, and 'sleep' is not Python" in err
    assert "left out: 0" not in out


def test_a_killed_record_does_not_sample_for_ever(daemon, start_ynp, launch, monkeypatch):
    monkeypatch.setattr(keeper, "UNWATCHED_SECONDS", 0.5)
    record = start_ynp("record", launch("obedient.py").pid)
    with client_package.connect() as client:
        (session,) = until(client.sessions)
        until(lambda: session.status().recordings[0].samples)
        record.kill()
        assert until(lambda: session.status().end_reason) == "its client went away"
