"""The agent's recordings through a real daemon, in real processes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import ynp
from tests import interpreters
from tests.waiting import until
from tests.ynpd.server.harness import audited, running, tell
from tests.ynpd.sessions.unattended import daemon_with, logged, snapshots_of
from ynp import requests
from ynp.v1.session_pb2 import (
    PROBE_MODE_AUTO,
    PROBE_MODE_DISABLED,
    SESSION_STATE_ENDED,
)
from ynp.v1.session_pb2 import RECORDING_STATE_PENDING as PENDING
from ynp.v1.session_pb2 import RECORDING_STATE_RUNNING as RUNNING
from ynp.v1.session_pb2 import RECORDING_STATE_STOPPED as STOPPED
from ynpd.cli import application

ALL = "tracing", "alloc", "exceptions", "probes"


@pytest.fixture(scope="module")
def daemon():
    with daemon_with() as client:
        yield client


@pytest.fixture
def target(launch, request):
    python = interpreters.require(request.param) if hasattr(request, "param") else None
    return launch("errands.py", python=python)


on_old_and_new = pytest.mark.parametrize("target", ["3.11", "3.14t"], indirect=True)


def status(session, name):
    kind = requests.recording(name)
    return next(each for each in session.status().recordings if each.recording == kind)


def attach(daemon, target, *options):
    session = daemon.attach(target.pid, options, shared=True)
    for name in ALL:
        session.wait_started(name)
    return session


def raised(source):
    return sum(row.count for row in source.exceptions().rows if row.name == "LookupError")


def calls(source):
    return sum(row.calls for row in source.grid(data="tracing").rows if row.name == "step")


def has_agent(pid):
    """Without it, the target has one thread."""
    return len(list(Path(f"/proc/{pid}/task").iterdir())) > 1


def is_loaded(pid):
    return "memfd:ynp-library" in Path(f"/proc/{pid}/maps").read_text()


@pytest.fixture
def command(daemon, capfd):
    """Run `ynp` in this process, check its exit status, and return its `out` and `err`."""

    def run(*words, status=0):
        returned = application.run(["--connect", f"unix:{daemon.socket}", *map(str, words)])
        printed = capfd.readouterr()
        assert returned == status, printed.err
        return printed

    return run


@on_old_and_new
def test_all_four_record_stop_clear_and_are_saved(daemon, target):
    asked = "tracing=full", "alloc_each=0", "alloc_size_limit=100000", "exceptions=on"
    session = attach(daemon, target, *asked, "probe_on=files", "probe_table_length_limit=3")
    assert is_loaded(target.pid)
    tell(target, "errand(7)")
    assert (calls(session), raised(session)) == (7, 7)
    assert {row.name: row.count for row in session.allocations().rows} == {"errand": 7}
    probes = status(session, "probes")
    assert probes.samples == 3 and sum(probes.lost.values()) >= 4

    session.stop("exceptions")
    session.clear("tracing")
    tell(target, "errand(2)")
    assert (calls(session), raised(session)) == (2, 7)
    assert [status(session, name).state for name in ALL] == [RUNNING, RUNNING, STOPPED, RUNNING]

    tell(target, "errand(1)")
    snapshot = session.detach()
    assert (calls(snapshot), raised(snapshot)) == (3, 7)
    until(lambda: not has_agent(target.pid))
    target.stdin.close()
    assert (target.stdout.read(), target.wait(30)) == ("", 0)


@on_old_and_new
def test_a_dropped_function_is_still_shown_after_a_clear(daemon, target):
    session = attach(daemon, target, "tracing")
    tell(target, "def tiny(): pass")

    def dropped():
        tell(target, "for _ in range(100_000): tiny()")
        return any(row.dropped and row.name == "tiny" for row in session.grid().rows)

    until(dropped)
    session.clear("tracing")
    until(dropped)
    session.detach()


def test_reading_neither_loads_nor_imports_the_agent(target):
    with daemon_with("probe_off=*") as daemon:
        session = attach(daemon, target)
        session.sample(0.1)
        session.grid()
        session.detach()
        assert not is_loaded(target.pid)
    program = "import sys, ynpd.sessions.attendant, ynpd.server.daemon; print(*sys.modules)"
    assert "ynp_attach.agent" not in subprocess.check_output(
        [sys.executable, "-c", program], text=True
    )


def test_a_duration_ends_it_and_dismisses_the_agent(daemon, target):
    session = attach(daemon, target)
    session.start("exceptions", duration=0.2)
    session.wait("exceptions")
    until(lambda: not has_agent(target.pid))
    log = logged(daemon, session, "The recording of exceptions stopped.")
    assert "The recording of exceptions started." in log
    request = [line for line in audited(daemon) if line["call"] == "StartRecording"][-1]["request"]
    assert (request["recording"], request["duration"]) == ("RECORDING_EXCEPTIONS", "0.200s")


@on_old_and_new
def test_the_last_moments_of_a_process_that_dies_are_kept(daemon, target):
    session = attach(daemon, target, "exceptions=on", "on_exit=snapshot", "app_name=dying")
    tell(target, "errand(5); os._exit(0)")
    (snapshot,) = until(lambda: snapshots_of(daemon, session))
    assert (raised(session), raised(snapshot)) == (5, 5)
    assert not status(session, "exceptions").failure


@on_old_and_new
def test_it_goes_on_after_an_exec(daemon, target):
    session = attach(daemon, target, "exceptions=on")
    session.start("tracing", mode="full")
    session.wait_started("tracing")
    assert tell(target, "errand(5); again()") == "READY\n"
    until(lambda: has_agent(target.pid) and raised(session) == 5)
    session.wait_started("exceptions")
    session.wait_started("tracing")
    tell(target, "errand(2)")
    assert (raised(session), calls(session)) == (7, 7)


@on_old_and_new
def test_a_forked_child_gets_a_load_of_its_own(daemon, target):
    session = attach(daemon, target, "exceptions=on", "children")
    tell(target, "errand(1)")
    pid = int(tell(target, "fork()").split()[1])
    (child,) = until(lambda: [each for each in daemon.sessions() if each.info.pid == pid])
    child.wait_started("exceptions")
    tell(target, "errand(3)")
    assert (raised(child), raised(session), status(session, "exceptions").samples) == (3, 4, 4)
    session.stop("exceptions")
    until(lambda: not has_agent(pid) and not has_agent(target.pid))


def test_a_held_gil_holds_up_nothing_and_the_deadline_is_kept(daemon, target, command):
    session = attach(daemon, target, "exceptions=on", "agent_timeout=60s")
    assert tell(target, "errand(2); hold_gil()") == "HOLDING\n"
    said = command("start", session.id, "alloc").err
    assert "Alloc is pending. The agent is loaded, and waits for the GIL. It gives" in said
    waiting = status(session, "alloc")
    assert waiting.state == PENDING and waiting.HasField("pending_deadline")
    assert raised(session) == 2
    assert raised(session.detach()) == 2
    assert tell(target, "").startswith("DONE")
    until(lambda: not has_agent(target.pid))


def test_a_load_that_times_out_fails_the_attach_and_does_nothing_later(daemon, target):
    assert tell(target, "hold_gil()") == "HOLDING\n"
    with pytest.raises(ynp.WrongState, match=r"did not load .* within 0\.2 s"):
        daemon.attach(target.pid, ["tracing", "agent_timeout=200ms"])
    assert target.pid not in [each.info.pid for each in daemon.sessions()]
    tell(target, "")
    tell(target, "errand(1)")
    until(lambda: not has_agent(target.pid))
    assert not is_loaded(target.pid)


def test_a_second_session_is_told_who_has_the_agent(daemon, target):
    first = attach(daemon, target, "exceptions=on")
    second = daemon.attach(target.pid)
    with pytest.raises(ynp.WrongState, match=f"Session {first.id} is using the agent"):
        second.start("alloc")
    assert first.id in status(second, "alloc").failure
    first.stop("exceptions")
    second.start("exceptions")
    second.wait_started("exceptions")
    tell(target, "errand(2)")
    assert (raised(first), raised(second)) == (0, 2)


def test_auto_probes_record_only_while_sampling(daemon, target):
    session = attach(daemon, target, "probe_auto=files", "probe_disable=sql")
    probes = {probe.name: probe for probe in status(session, "probes").probes}
    assert (probes["files"].mode, probes["files"].active) == (PROBE_MODE_AUTO, False)
    assert probes["sql"].mode == PROBE_MODE_DISABLED and not has_agent(target.pid)
    session.start()
    session.wait_started("probes")
    tell(target, "errand(1)")
    session.stop()
    until(lambda: not has_agent(target.pid))
    events = status(session, "probes").samples
    tell(target, "errand(1)")
    assert 0 < events == status(session, "probes").samples


def test_a_ban_stops_what_runs_and_refuses_a_start(daemon, target):
    session = attach(daemon, target, "exceptions=on")
    tell(target, "errand(2)")
    attach(daemon, target, "disable_agent")
    until(lambda: not has_agent(target.pid))
    assert (raised(session), status(session, "alloc").disabled_by) == (2, "disable_agent")
    with pytest.raises(ynp.InvalidArgument, match="alloc conflicts with disable_agent"):
        session.start("alloc")
    with pytest.raises(ynp.InvalidArgument, match="exceptions=on conflicts with disable_agent"):
        attach(daemon, target, "exceptions=on")


def test_a_restart_resumes_what_the_new_daemon_allows_and_still_tells_a_failure(target, launch):
    debugged = launch("errands.py", python=interpreters.require("3.11"))
    tell(debugged, "sys.settrace(lambda *_: None)")
    with tempfile.TemporaryDirectory() as state:
        with running(Path(state)) as first, ynp.connect(f"unix:{first.socket}") as client:
            resumed = attach(client, target, "exceptions=on", "alloc_count")
            tell(target, "errand(2)")
            failed = attach(client, debugged)
            with pytest.raises(ynp.WrongState, match="debugger"):
                failed.start("exceptions")
                failed.wait_started("exceptions")
            failure = status(failed, "exceptions").failure
            first.process.terminate()
            assert first.process.wait(30) == 0
        with (
            running(Path(state), "disable_alloc") as second,
            ynp.connect(f"unix:{second.socket}") as client,
        ):
            resumed, failed = client.session(resumed.id), client.session(failed.id)
            resumed.wait_started("exceptions")
            tell(target, "errand(3)")
            assert raised(resumed) == 5
            alloc = status(resumed, "alloc")
            assert (alloc.state, alloc.disabled_by) == (STOPPED, "disable_alloc")
            with pytest.raises(ynp.InvalidArgument, match="each conflicts with disable_alloc"):
                client.attach(target.pid, ["alloc_each=5"])

            assert status(failed, "exceptions").failure == failure != ""
            tell(debugged, "sys.settrace(None)")
            failed.start("exceptions")
            assert not status(failed, "exceptions").failure


def test_gaps_are_not_told_as_a_number_of_exceptions(daemon, launch, command):
    target = launch("errands.py", python=interpreters.require("3.11"))
    session = attach(daemon, target, "exceptions=on")
    tell(target, "sys.settrace(lambda *_: None)")
    until(lambda: status(session, "exceptions").lost)
    for words in ["status", session.id], ["report", session.id, "--view", "exceptions"]:
        shown = command(*words).out
        assert "An unknown number is missing" in shown and "gaps with" not in shown


def test_triggers_start_it_and_each_periodic_snapshot_has_what_is_new(daemon, target):
    session = attach(daemon, target, "app_name=periodic")
    session.set_triggers("every 100ms max 1\n  start exceptions\n")
    until(lambda: status(session, "exceptions").state == RUNNING)
    attach(daemon, target, "periodic_perf=300ms")
    for total in 2, 4:
        tell(target, "errand(2)")
        until(lambda total=total: sum(map(raised, snapshots_of(daemon, session))) >= total)
    session.set_triggers("every 100ms max 1\n  stop exceptions\n")
    until(lambda: status(session, "exceptions").state == STOPPED)
    assert sum(map(raised, snapshots_of(daemon, session))) == 4
    target.kill()
    until(lambda: session.status().state == SESSION_STATE_ENDED)


def test_the_agents_thread_is_neither_frozen_nor_a_hot_spot(daemon, target):
    session = attach(daemon, target, "exceptions=on", "frozen_after=100ms", "recorder_rate=100")
    session.sample(0.5)
    assert "ynp agent" not in [row.name for row in session.frozen().rows]
    rows = session.threads(data="sampling").rows  # from after the loading thread has ended
    assert sorted(row.name for row in rows) == ["MainThread", "ynp agent"]


def test_the_commands(daemon, target, command):
    id = command("attach", target.pid).out.strip()
    started = command("start", id, "alloc", "--each", 5, "--size-limit", "1k", "--json")
    recordings = json.loads(started.out)["session"]["recordings"]
    assert {"each": "5", "size_limit": "1024", "count_only": False} in [
        each.get("alloc") for each in recordings
    ]
    daemon.session(id).start("probes", probes=[("off", "s*")])
    daemon.session(id).wait_started("probes")
    shown = command("status", id).out
    assert "Alloc: running, 1 in 5, all from 1,024 bytes up" in shown
    assert "files on, sockets off" in shown and "Tracing: stopped" in shown
    wrong = command("start", id, "exceptions", "--each", 5, status=2)
    assert wrong.err.splitlines()[0] == "ynp: --each is for alloc only."


@pytest.mark.parametrize(
    ("id", "seen", "unseen"), [(0, "outside", "inside"), (1, "inside", "outside")]
)
def test_target_interpreter_keeps_the_frames_of_one(daemon, launch, id, seen, unseen):
    process = launch("nested_interpreter.py", python=interpreters.require("3.14"))
    session = daemon.attach(process.pid, [f"target_interpreter={id}"])
    session.sample(0.2)
    for data in "sampling", "recorder":
        names = [row.name for row in session.grid(data=data).rows]
        assert seen in names and unseen not in names
    if id:
        with pytest.raises(ynp.InvalidArgument, match="main interpreter only"):
            session.start("tracing")
