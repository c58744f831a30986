"""The life of a session, on real targets."""

import gzip
import math
import signal
import sys

import psutil
import pytest

from tests.conftest import TARGETS
from tests.interpreters import require
from tests.ynpd.server.harness import ATTACHED, ENDED, RUNNING, STOPPED, refusal, settled, tell
from tests.ynpd.sessions.unattended import until
from ynp.v1 import common_pb2, session_pb2


def ended(session):
    return session.state == ENDED


def test_sample_view_export_and_detach(daemon, launch):
    target = launch("service.py", 2)
    session = daemon.attach(target.pid)
    assert (session.state, session.app_name) == (ATTACHED, "service")
    recording = daemon.sample(session, 200, rate_hz=500).recordings[0]
    target.send_signal(signal.SIGSTOP)  # it has spun enough
    assert recording.samples == 3 * recording.health.ticks > 0
    assert recording.health.requested_rate_hz == 500

    grid = daemon.grid(session.id, selector={"no_idle": True}, limit=1)
    assert [row.name for row in grid.rows] == ["unit"]
    assert grid.total_rows > 1
    assert daemon.grid(f"pid:{target.pid}").coverage.samples == recording.samples
    (collapsed,) = daemon.export(session.id, "collapsed")
    counts = [int(line.split()[-1]) for line in collapsed.data.splitlines()]
    assert sum(counts) == collapsed.coverage.samples == recording.samples
    assert b"compute" in gzip.decompress(daemon.export(session.id, "pprof")[0].data)
    refusal("INVALID_ARGUMENT", daemon.export, session.id, "gif")

    reply = daemon.detach(session)
    assert (reply.session.state, reply.session.end_reason) == (ENDED, "detached")
    assert daemon.detach(session) == reply
    assert list(daemon.snapshots()) == [reply.snapshot]
    assert daemon.grid(reply.snapshot.id) == daemon.grid(session.id)
    refusal("WRONG_STATE", daemon.start, session)


def test_start_adds_and_clear_forgets(daemon, launch):
    session = daemon.attach(launch("obedient.py").pid)
    first = daemon.sample(session, rate_hz=400, clock=common_pb2.CLOCK_GIL).recordings[0]
    again = daemon.start(session, clock=common_pb2.CLOCK_WALL).recordings[0]
    assert (again.state, again.settings.rate_hz) == (RUNNING, 400)
    assert not again.settings.HasField("duration")
    daemon.until_sampled(session, more_than=first.samples)
    assert daemon.status(session).recordings[0].start_time == first.start_time

    assert daemon.clear(session).recordings[0].state == RUNNING
    daemon.until_sampled(session)
    after = daemon.stop(session).recordings[0]
    assert after.state == STOPPED
    assert after.start_time.ToNanoseconds() > first.end_time.ToNanoseconds()
    assert daemon.clear(session).recordings[0].samples == 0
    assert not daemon.detach(session).HasField("snapshot")


def test_watching_shows_each_change_until_the_end(daemon, launch):
    session = daemon.attach(launch("obedient.py").pid)
    changes = daemon.watch(session)
    assert settled(next(changes)) == settled(session)
    daemon.start(session)
    daemon.stop(session)
    daemon.detach(session, discard=True)
    states = [(change.state, change.recordings[0].state) for change in changes]
    assert states == [(ATTACHED, RUNNING), (ATTACHED, STOPPED), (ENDED, STOPPED)]


def test_bad_settings_leave_a_recording_running(daemon, launch):
    session = daemon.attach(launch("obedient.py").pid, "sampling")
    for settings in (
        *({"rate_hz": rate} for rate in (0, -1, 1e9, math.nan)),
        *({"duration": {"seconds": seconds}} for seconds in (0, -1, 2**62)),
        {"clock": 99},
    ):
        refusal("INVALID_ARGUMENT", daemon.start, session, **settings)
    unnamed = session_pb2.StopRecordingRequest(session_id=session.id)
    refusal("INVALID_ARGUMENT", daemon.stub.StopRecording, unnamed)
    recording = daemon.status(session).recordings[0]
    assert (recording.state, recording.settings.rate_hz) == (RUNNING, 100)


def test_a_shared_attach_joins_and_any_other_stays_apart(daemon, launch):
    pid = launch("obedient.py").pid
    private = daemon.attach(pid)
    shared = daemon.attach(pid, "share_cpu=off", shared=True)
    joined = daemon.attach(pid, "sampling", "app_name=shop", shared=True)
    assert private.id != shared.id == joined.id
    assert {"sampling", "share_cpu=off", "app_name=shop"} <= set(joined.options)

    assert daemon.sample(private, rate_hz=1000).recordings[0].samples
    assert daemon.grid(f"pid:{pid}").coverage.processes[0].app_name == "shop"
    daemon.detach(private, discard=True)
    refusal("NOT_FOUND", daemon.status, private)
    (left,) = daemon.sessions()
    assert (left.id, left.recordings[0].state) == (shared.id, RUNNING)
    assert left.recordings[0].health.requested_rate_hz == 100
    assert not daemon.snapshots()


def test_what_was_recorded_outlives_the_target(daemon, launch):
    target = launch("obedient.py")
    sampled, idle = daemon.attach(target.pid, "sampling"), daemon.attach(target.pid)
    daemon.until_sampled(sampled)
    target.stdin.close()
    assert daemon.until(idle, ended).end_reason == "the process exited"
    last = daemon.until(sampled, ended)
    assert (last.end_reason, last.recordings[0].failure) == ("the process exited", "")
    assert daemon.stop(sampled) == last
    samples = last.recordings[0].samples
    assert daemon.grid(sampled.id).coverage.samples == samples
    assert daemon.capture(sampled).samples == daemon.detach(sampled).snapshot.samples == samples
    assert target.wait() == 0


def test_sampling_follows_an_exec_into_python_and_ends_at_another(daemon, launch):
    target = launch("obedient.py", python=require("3.9"))
    sampled, idle = daemon.attach(target.pid, "sampling"), daemon.attach(target.pid)
    tell(target, "import os, time")
    tell(target, "def before(): time.sleep(0.4)")
    command = [sys.executable, str(TARGETS / "obedient.py")]
    tell(target, f"before(); os.execv({command[0]!r}, {command!r})")
    for session in sampled, idle:
        daemon.until(session, lambda now: not now.process.python_version.startswith("3.9."))
    tell(target, "import os, time")
    tell(target, "def after(): time.sleep(0.4)")
    tell(target, "after(); os.execvp('sh', ['sh', '-c', 'echo; read line'])")
    for session in sampled, idle:
        assert "called exec" in daemon.until(session, ended).end_reason
    assert {"before", "after"} <= {row.name for row in daemon.grid(sampled.id).rows}


def test_ended_sessions_leave_nothing_open(daemon, launch):
    process = psutil.Process(daemon.process.pid)
    pid = launch("obedient.py").pid
    daemon.detach(daemon.attach(pid, "sampling", "children"), discard=True)
    descriptors = process.num_fds()
    for _ in range(10):
        daemon.detach(daemon.attach(pid, "sampling", "children"))
    until(lambda: process.num_fds() <= descriptors)


@pytest.mark.parametrize(
    ("source", "reason"),
    [("pid:1", "NOT_FOUND"), ("pid:x", "INVALID_ARGUMENT"), ("app:a", "NOT_FOUND")],
)
def test_sources_that_name_nothing(daemon, source, reason):
    refusal(reason, daemon.grid, source)
