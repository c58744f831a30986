"""What a session records without being asked to."""

import sys
import threading
import time

import pytest

from tests.conftest import TARGETS
from tests.ynpd.server.harness import ENDED, RUNNING, STOPPED, kill, refusal, stop, tell
from tests.ynpd.sessions.families import worker
from tests.ynpd.sessions.unattended import until
from ynp.v1 import session_pb2
from ynpd.profile.model import OLDEST_THREADS, RECORDER, SAMPLING, TASKS, TELEMETRY
from ynpd.profile.snapshot import read_snapshot
from ynpd.sessions.host import Host
from ynpd.sessions.settings import HostSettings, SessionSettings

BRISK = "recorder_rate=200", "telemetry_period=10"


def status(daemon, session, kind):
    return next(each for each in daemon.status(session).recordings if each.recording == kind)


def order(daemon, verb, session, kind=TELEMETRY, **fields):
    request = getattr(session_pb2, f"{verb}RecordingRequest")
    getattr(daemon.stub, f"{verb}Recording")(
        request(session_id=session.id, recording=kind, **fields)
    )


def captured(daemon, session):
    path = daemon.folder / daemon.capture(session).name
    profile = read_snapshot(path)
    path.unlink()
    return profile


def captured_when(daemon, session, wanted):
    return until(lambda: wanted(profile := captured(daemon, session)) and profile)


def has_readings(count=3, after_ns=0):
    return lambda profile: profile.telemetry and len(profile.telemetry.after(after_ns)) >= count


def functions(profile):
    samples = profile.data_sets.get(RECORDER)
    return {function.name for function in samples.functions} if samples else set()


def test_a_bare_session_records_and_a_detach_saves_none_of_it(daemon, launch):
    session = daemon.attach(launch("dozing.py").pid, *BRISK)
    captured_when(daemon, session, has_readings(10))
    profile = captured_when(daemon, session, lambda now: now.telemetry.columns["cpu_ns"].sum() > 0)
    assert "wake" in functions(profile)
    assert not profile.data_sets[SAMPLING].count
    for kind in RECORDER, TELEMETRY:
        assert status(daemon, session, kind).state == RUNNING
        assert status(daemon, session, kind).samples >= 1
    assert not daemon.detach(session).HasField("snapshot")


@pytest.mark.parametrize("kind", [TELEMETRY, RECORDER])
def test_both_stop_clear_and_start_together_and_leave_sampling_be(daemon, launch, kind):
    session = daemon.attach(launch("obedient.py").pid, *BRISK)
    sampled = daemon.sample(session).recordings[0].samples
    captured_when(daemon, session, has_readings(1))
    order(daemon, "Stop", session, kind)
    assert [(each.state, each.samples > 0) for each in daemon.status(session).recordings[:3]] == [
        (STOPPED, True)
    ] * 3
    order(daemon, "Clear", session, kind)
    assert [each.samples for each in daemon.status(session).recordings[:3]] == [sampled, 0, 0]
    daemon.clear(session)
    refusal("WRONG_STATE", daemon.capture, session)
    started_ns = time.time_ns()
    order(daemon, "Start", session, kind)
    assert captured_when(daemon, session, has_readings()).telemetry.span_ns[0] > started_ns
    refusal("INVALID_ARGUMENT", order, daemon, "Start", session, kind, sampling={"rate_hz": 5})
    refusal("INVALID_ARGUMENT", order, daemon, "Stop", session, TASKS)


def test_it_goes_on_through_an_exec(daemon, launch):
    target = launch("obedient.py")
    session = daemon.attach(target.pid, *BRISK)
    captured_when(daemon, session, has_readings())
    command = [sys.executable, str(TARGETS / "dozing.py")]
    tell(target, f"import os; os.execv({sys.executable!r}, {command})")
    profile = captured_when(daemon, session, lambda profile: "wake" in functions(profile))
    assert any("obedient" in each.file for each in profile.data_sets[RECORDER].functions)


def test_the_rings_hold_telemetry_limit(daemon, launch):
    session = daemon.attach(launch("obedient.py").pid, *BRISK, "telemetry_limit=200ms")
    late_ns = time.time_ns() + 600_000_000
    profile = captured_when(daemon, session, has_readings(1, late_ns))
    assert profile.telemetry.span_ns[0] > late_ns - 200_000_000
    assert profile.data_sets[RECORDER].span_ns[0] > session.start_time.ToNanoseconds() + 100_000_000
    assert "buffer_full" not in profile.data_sets[RECORDER].health.lost_ticks


def test_states_only_keeps_no_stack(daemon, launch):
    options = *BRISK, "stack_telemetry=states", "frozen_after=1ms"
    session = daemon.attach(launch("doings.py", "lock").pid, *options)
    profile = captured_when(daemon, session, has_readings(10))
    assert "<stacks not recorded>" in functions(profile)
    assert all(name.startswith("<") and name != "<module>" for name in functions(profile))
    assert not profile.episodes


def test_a_client_cannot_undo_the_daemons_ban_or_pass_its_rate(start_daemon, launch):
    daemon, pid = start_daemon("disable_stack_telemetry", "max_rate=500"), launch("obedient.py").pid
    refusal("INVALID_ARGUMENT", daemon.attach, pid, "stack_telemetry=stacks")
    refusal("INVALID_ARGUMENT", daemon.attach, pid, "disable_stack_telemetry=off")
    refusal("LIMIT_EXCEEDED", daemon.attach, pid, "recorder_rate=501")
    session = daemon.attach(pid, *BRISK)
    order(daemon, "Start", session, RECORDER)
    assert RECORDER not in captured_when(daemon, session, has_readings(10)).data_sets
    assert status(daemon, session, RECORDER).state == STOPPED


def test_finished_threads_merge(daemon, launch):
    session = daemon.attach(launch("doings.py", "churn").pid, *BRISK, "dead_thread_limit=4")

    def threads(profile):
        return profile.data_sets[RECORDER].threads if RECORDER in profile.data_sets else ()

    captured_when(daemon, session, lambda p: any(t.name == OLDEST_THREADS for t in threads(p)))
    later = captured_when(daemon, session, has_readings(30, time.time_ns()))
    assert {"MainThread", "churn", OLDEST_THREADS} <= {each.name for each in threads(later)}
    assert len([each for each in threads(later) if each.tid]) <= 4 + 2 + 2  # and two short ones


def test_a_restart_keeps_it_all_and_saves_no_snapshot(start_daemon, launch):
    daemon = start_daemon(*BRISK)
    running, stopped = (daemon.attach(launch("obedient.py").pid, shared=True) for _ in range(2))
    before = captured_when(daemon, running, has_readings(10))
    daemon.sample(stopped)
    daemon.capture(stopped)
    order(daemon, "Stop", stopped)
    stop(daemon)

    restarted_ns, daemon = time.time_ns(), start_daemon()
    assert len(daemon.snapshots()) == 1
    after = captured_when(daemon, running, has_readings(3, restarted_ns))
    assert after.telemetry.span_ns[0] == before.telemetry.span_ns[0]
    assert after.data_sets[RECORDER].span_ns[0] == before.data_sets[RECORDER].span_ns[0]
    assert status(daemon, stopped, TELEMETRY).state == STOPPED
    order(daemon, "Clear", stopped)
    kill(daemon)
    held = [each.samples > 0 for each in start_daemon().status(stopped).recordings[:3]]
    assert held == [True, False, False]


def test_automatic_snapshots_hold_each_reading_once(daemon, launch):
    target = launch("obedient.py")
    session = daemon.attach(target.pid, *BRISK, "periodic_perf=100ms")
    until(lambda: len(daemon.snapshots()) >= 3)
    order(daemon, "Stop", session)
    parts = [read_snapshot(daemon.folder / each.name) for each in daemon.snapshots()]
    times = [ns for part in parts if part.telemetry for ns in part.telemetry.columns["time_ns"]]
    assert len(times) == len(set(times)) > 0
    assert any(RECORDER in part.data_sets for part in parts)
    daemon.detach(session)


def test_on_exit_saves_the_recorder(daemon, launch):
    target = launch("dozing.py")
    session = daemon.attach(target.pid, *BRISK, "on_exit=snapshot", "app_name=last")
    captured_when(daemon, session, lambda profile: "wake" in functions(profile))
    target.kill()
    daemon.until(session, lambda now: now.state == ENDED)
    (snapshot,) = until(lambda: [each for each in daemon.snapshots() if "last" in each.name])
    assert "wake" in functions(read_snapshot(daemon.folder / snapshot.name))


def test_a_follower_resumes_without_a_gap_or_a_repeat(launch, tmp_path):
    target = launch("obedient.py")
    host = Host(HostSettings(dir=tmp_path), SessionSettings(telemetry_period=0.01))
    try:
        session, seen = host.registry.attach(target.pid, {}), []
        for _ in range(3):
            part = next(session.telemetry.follow(max(seen, default=0), threading.Event()))
            seen += part.columns["time_ns"].tolist()
        follower = session.telemetry.follow(max(seen), threading.Event())
        seen += next(follower).columns["time_ns"].tolist()
        target.kill()
        seen += [ns for part in follower for ns in part.columns["time_ns"].tolist()]
        whole = session.profile().telemetry
    finally:
        host.close()
    assert seen == whole.columns["time_ns"].tolist()


def test_children_record_and_obey_their_parent(daemon, launch):
    master = launch("prefork.py")
    worker(master, "early")
    parent = daemon.attach(master.pid, *BRISK, "children")
    captured_when(daemon, parent, lambda profile: "early_work" in functions(profile))
    captured_when(daemon, parent, has_readings(20, time.time_ns()))
    order(daemon, "Stop", parent)
    assert set(captured(daemon, parent).telemetry.columns["process"].tolist()) == {0, 1}
    worker(master, "late")
    until(lambda: len(daemon.sessions()) == 3)
    assert status(daemon, parent, TELEMETRY).state == STOPPED
    order(daemon, "Clear", parent)
    assert not status(daemon, parent, TELEMETRY).samples
    order(daemon, "Start", parent)
    captured_when(daemon, parent, lambda profile: "late_work" in functions(profile))
