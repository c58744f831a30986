"""The flight recorder's views and flags, on a service in trouble."""

import json
import re
import signal

import pytest

from tests.waiting import until
from ynp import connect

QUICK = "frozen_after=300ms,telemetry_period=100ms,recorder_rate=50"


def eventually(run, *arguments, showing):
    return until(lambda: re.search(showing, run(*arguments))).string


@pytest.fixture
def session(ynp, daemon, launch):
    return ynp("attach", launch("doings.py").pid, QUICK).strip()


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("report x --view threads --at -1s", "--view stacks"),
        ("report x --view tree --follow", "--view telemetry"),
        ("report x --at noon", "noon"),
        ("report app:shop --follow", "pid:N"),
        ("report x --follow --to -1s", "--to"),
        ("start x telemetry -r 5", "recorder_rate"),
        ("top 1 -r fast", "fast"),
    ],
)
def test_wrong_usage(ynp, line, named):
    assert named in ynp(*line.split(), status=2)


def test_every_view_of_a_session_and_its_snapshot(ynp, daemon, launch):
    target = launch("incident.py")
    eventually(ynp, "dump", target.pid, showing=r'"auditor": lock\n  audit ')
    session = ynp("attach", target.pid, QUICK).strip()
    eventually(ynp, "report", session, "--view", "frozen", showing="2 in a deadlock")
    eventually(ynp, "report", session, "--view", "stalls", showing='(?s)task "handle".*render')

    def view(name, *flags):
        return ynp("report", "incident.ynp", "--view", name, *flags)

    def timeline():
        ynp("export", session, "-o", "incident.ynp")
        return view("timeline")

    # On a busy machine it may be a while before the thread gets a fifth of a core.
    eventually(timeline, showing=r"cruncher .* R+.*\n +in crunch +\^+")
    target.kill()
    frozen = view("frozen")
    waiters = re.search(r'held by thread \d+ "payer":\n((?: .*\n|\n)*)', frozen)[1]
    assert '"payee"' in waiters and '"auditor"' in waiters and "first.acquire()" in waiters
    assert re.search(r'Deadlock: thread \d+ "payee" waits for thread \d+ "payer"', frozen)
    assert 'task "handle"' in view("stalls")
    for name, summary in ("frozen", "frozen threads, 2 in"), ("stalls", "of an event loop, the"):
        [whole] = (line for line in view(name).splitlines() if summary in line)
        assert whole in view(name, "--limit", 1).splitlines()
        assert len(json.loads(view(name, "--limit", 1, "--json"))["rows"]) == 1
    assert "frozen_after" in view("frozen", "--thread", "nobody")
    assert "stall_after" in view("stalls", "--thread", "nobody")
    assert re.search(r"auditor .* lock 100%", view("threads"))
    assert "cruncher" not in view("timeline", "--function", "transfer")
    assert "No thread" in view("timeline", "--finished")
    assert re.search(r"  crunch \(incident.py:", view("tree", "--data", "recorder"))
    assert re.search(r'"auditor": lock\n  audit ', view("stacks", "--at", "-200ms"))
    assert max(map(len, (view("telemetry") + view("timeline")).splitlines()[:8])) <= 80

    episode = {"name", "start", "duration_ns", "frames"}
    thread = {"name", "tid", "cpu_ns", "gil_wait_ns"}
    for name, fields in ("threads", thread), ("frozen", episode), ("stalls", episode):
        assert json.loads(view(name, "--json"))["rows"][0].keys() >= fields


def test_telemetry_is_stopped_cleared_and_started(ynp, session):
    assert " telemetry " in ynp("sessions")
    eventually(ynp, "report", session, "--view", "telemetry", showing="CPU%")
    ynp("stop", session, "telemetry")
    assert "Telemetry: stopped" in ynp("status", session)
    ynp("clear", session, "telemetry")
    assert "No telemetry" in ynp("report", session, "--view", "telemetry")
    ynp("start", session, "telemetry")
    assert "Recorder: running, 50 Hz" in ynp("status", session)


def test_follow_ends_at_ctrl_c_or_with_the_session(session, daemon, start_ynp):
    text, as_json = (start_ynp("report", session, "--follow", *more) for more in ([], ["--json"]))
    assert text.stdout.readline().startswith("TIME")
    assert re.match(r"\d\d:\d\d:\d\d ", text.stdout.readline())
    text.send_signal(signal.SIGINT)
    assert text.wait(30) == 0

    assert json.loads(as_json.stdout.readline())["points"][0]["mean"]["rss_bytes"] > 0
    with connect(daemon.address) as client:
        client.session(session).detach()
    assert "has ended" in as_json.communicate(timeout=30)[1]


def test_dump_with_locals_and_tasks(ynp, launch):
    pid = launch("incident.py").pid
    text = eventually(ynp, "dump", pid, "--locals", "--tasks", showing="arg page = '/cart'")
    assert re.search(r'Task "listen": suspended.*\n  awaited by "Task-1"', text)
    assert "arg " not in ynp("dump", pid)


def test_record_counts_awaiting_and_mentions_what_it_caught(launch, record_until):
    def has_caught_all(session):
        deadlocked = {row.tid for row in session.frozen().rows if row.lock.deadlock}
        return len(deadlocked) == 2 and session.stalls().rows

    text = record_until(has_caught_all, launch("incident.py").pid, "--tasks", "-O", QUICK)
    assert "tasks.py" in text
    assert "--view stalls" in text and "2 in a deadlock" in text
