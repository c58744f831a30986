"""Sessions that follow their descendants, and sources that merge sessions."""

import os
import signal
import sys

from tests.conftest import TARGETS
from tests.interpreters import require
from tests.ynpd.server.harness import ATTACHED, ENDED, RUNNING, STOPPED, refusal
from tests.ynpd.sessions.families import functions, live, session_on, worker
from tests.ynpd.sessions.unattended import until


def test_every_kind_of_descendant_is_followed_and_no_stranger(daemon, launch):
    master, stranger = launch("prefork.py"), launch("prefork.py")
    earlier = worker(master, "earlier")
    parent = daemon.attach(master.pid, "children", "sampling")
    assert set(live(daemon)) == {master.pid, earlier}

    kinds = ("forked", "spawned", "grandchild", "background", "daemonised")
    pids = {how: worker(master, how) for how in kinds}
    strangers = [worker(stranger, how) for how in ("background", "daemonised")]
    try:
        until(lambda: {f"{how}_work" for how in kinds} <= functions(daemon, parent.id))
        assert set(live(daemon)) == {master.pid, earlier, *pids.values()}
        assert {each.parent_id for each in daemon.sessions()} == {"", parent.id}
        assert functions(daemon, f"pid:{pids['spawned']}") >= {"spawned_work"}
        assert "forked_work" not in functions(daemon, f"pid:{pids['spawned']}")
    finally:
        for pid in pids["daemonised"], strangers[1]:  # these have left the fixture's group
            os.kill(pid, signal.SIGKILL)


def test_recycled_workers_stay_in_the_profile(daemon, launch):
    master = launch("prefork.py")
    parent = daemon.attach(master.pid, "children", "sampling", "app_name=shop")
    pids = []
    for number in range(3):
        pids.append(worker(master, f"turn{number}"))
        until(lambda: f"turn{len(pids) - 1}_work" in functions(daemon, parent.id))
        os.kill(pids[-1], signal.SIGKILL)
    until(lambda: set(live(daemon)) == {master.pid})
    recording = daemon.stop(parent).recordings[0]

    coverage = daemon.grid("app:shop").coverage
    assert [process.pid for process in coverage.processes] == [master.pid, *pids]
    assert coverage == daemon.grid(parent.id).coverage
    assert (coverage.samples, coverage.health.ticks) == (recording.samples, recording.health.ticks)
    assert 0 < coverage.health.achieved_rate_hz < 150
    assert daemon.grid(daemon.capture(parent).id).coverage == coverage
    assert "'shop'" in refusal("NOT_FOUND", daemon.grid, "app:shpo").details()


def test_commands_cover_the_children(daemon, launch):
    master = launch("prefork.py")
    pid = worker(master)
    parent = daemon.attach(master.pid, "children", "on_exit=snapshot")
    child = live(daemon)[pid]
    assert not any("on_exit=snapshot" in option for option in child.options)

    def has_worked():
        sampled = daemon.status(child).recordings[0].samples
        return sampled and "forked_work" in functions(daemon, child.id)

    # A child gets what is left of the duration, which on a busy machine may be nothing.
    until(lambda: daemon.sample(parent, 200, rate_hz=400) and has_worked())
    whole, part = (daemon.status(each).recordings[0] for each in (parent, child))
    assert (part.state, part.settings.rate_hz) == (STOPPED, 400)
    assert 0 < part.samples < whole.samples == daemon.grid(parent.id).coverage.samples

    daemon.start(parent)
    assert daemon.status(child).recordings[0].state == RUNNING
    daemon.stop(parent)
    assert daemon.status(child).recordings[0].state == STOPPED
    assert daemon.clear(parent).recordings[0].samples == 0

    until(lambda: daemon.sample(parent) and has_worked())
    snapshot = daemon.detach(parent).snapshot
    assert "forked_work" in functions(daemon, snapshot.id)
    assert (daemon.status(child).state, len(daemon.snapshots())) == (ENDED, 1)
    daemon.detach(parent, discard=True)
    assert not daemon.sessions()


def test_a_detached_child_is_left_alone(daemon, launch):
    master = launch("prefork.py")
    first = worker(master)
    daemon.attach(master.pid, "children", "sampling")
    daemon.detach(live(daemon)[first], discard=True)
    second = worker(master)
    session_on(daemon, second)
    assert set(live(daemon)) == {master.pid, second}


def test_a_wrapper_may_be_the_root_and_become_python(daemon, spawn):
    script = 'echo; read line; "$0" "$1" --worker inner 60 & read line; exec "$0" "$1"'
    shell = spawn("sh", "-c", script, sys.executable, TARGETS / "prefork.py")
    shell.stdout.readline()
    refusal("NOT_PYTHON", daemon.attach, shell.pid)
    parent = daemon.attach(shell.pid, "children", "sampling")
    assert (parent.process.python_version, parent.recordings[0].state) == ("", RUNNING)
    print(file=shell.stdin, flush=True)
    until(lambda: "inner_work" in functions(daemon, parent.id))
    print(file=shell.stdin, flush=True)
    daemon.until(parent, lambda now: now.app_name == "prefork")
    until(lambda: len(daemon.grid(parent.id, selector={"threads": [str(shell.pid)]}).rows))


def test_the_session_lasts_until_the_last_descendant_exits(daemon, launch):
    master = launch("prefork.py")
    pid = worker(master)
    parent = daemon.attach(master.pid, "children", "sampling")
    master.kill()
    master.wait()
    daemon.until_sampled(live(daemon)[pid])
    assert daemon.start(parent, rate_hz=200).state == ATTACHED
    os.kill(pid, signal.SIGKILL)
    assert daemon.until(parent, lambda now: now.state == ENDED).end_reason == "the process exited"


def test_a_descendant_that_cannot_be_read_is_owned_up_to(daemon, spawn):
    program = "import sys, time; sys.stdout.write('\\n'); sys.stdout.flush(); time.sleep(60)"
    shell = spawn("sh", "-c", '"$0" -c "$1"; :', require("2.7").path, program)
    shell.stdout.readline()
    parent = daemon.start(daemon.attach(shell.pid, "children"))
    assert "not supported" in parent.recordings[0].failure


def test_two_sessions_on_a_process_count_its_time_once(daemon, launch):
    pid = launch("obedient.py").pid
    coarse = daemon.attach(pid, "sampling", "app_name=twice")
    fine = daemon.attach(pid, "app_name=twice")
    daemon.sample(fine, 300, rate_hz=1000)
    daemon.stop(coarse)
    alone, both = (daemon.grid(source).coverage for source in (coarse.id, "app:twice"))
    assert len(both.processes) == 1
    assert both.samples > alone.samples
    assert 0.7 * alone.total_ns < both.total_ns < 1.3 * alone.total_ns
