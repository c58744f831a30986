"""`--children`, and how `record` ends when it or its command goes away."""

import json
import sys

from tests.conftest import TARGETS
from tests.waiting import until
from tests.ynpd.sessions.families import worker
from ynp import connect
from ynp.v1.session_pb2 import RECORDING_STATE_RUNNING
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


def test_record_of_a_script_sees_short_workers_and_orphans(start_ynp, daemon, tmp_path):
    script = 'read go; "$0" "$1" --worker short 1;'
    script += '(setsid "$0" "$1" --worker orphan 1.5 &); sleep 0.5'
    command = ["sh", "-c", script, sys.executable, PREFORK]
    record = start_ynp("record", "--children", "-o", "out.txt", "--", *command)
    with connect() as client:
        (session,) = until(client.sessions)
        until(lambda: session.status().recordings[0].state == RECORDING_STATE_RUNNING)
    _, err = record.communicate("\n", timeout=60)
    assert record.returncode == 0, err
    stacks = (tmp_path / "out.txt").read_text()
    assert "short_work" in stacks and "orphan_work" in stacks


def test_record_says_that_the_command_left_python(start_ynp, await_sampling):
    program = "import os, select\nwhile not select.select([0], [], [], 0)[0]: pass\n"
    record = start_ynp("record", "--", sys.executable, "-c", program + "os.execvp('cat', ['cat'])")
    await_sampling()
    print(file=record.stdin, flush=True)
    record.wait(60)
    out, err = record.communicate()
    assert "called exec, and 'cat' is not Python" in err
    assert "left out: 0" not in out


def test_a_killed_record_does_not_sample_for_ever(await_sampling, start_ynp, launch, monkeypatch):
    record = start_ynp("record", launch("obedient.py").pid)
    session = await_sampling()
    monkeypatch.setattr(keeper, "UNWATCHED_SECONDS", 0.5)
    record.kill()
    assert until(lambda: session.status().end_reason) == "its client went away"
