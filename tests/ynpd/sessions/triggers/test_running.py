"""Each event and action, on a real daemon and real targets."""

import json
import os
import sys
import threading
from pathlib import Path

import pytest

import ynp
from tests.waiting import until
from tests.ynpd.server.harness import tell
from tests.ynpd.sessions.unattended import (
    daemon_with,
    fired,
    is_sampling,
    log_of,
    logged,
    sampling,
    snapshots_of,
)
from ynpd.cli import application
from ynpd.server.embedded import Embedded
from ynpd.sessions.library import Library
from ynpd.sessions.triggers.memory_limit import memory_limit_bytes


@pytest.fixture(scope="module")
def daemon():
    with daemon_with() as client:
        yield client


@pytest.fixture
def attach(daemon, launch):
    def begin(triggers, *options):
        target = launch("obedient.py")
        session = daemon.attach(target.pid, [f"app_name=app{target.pid}", *options], shared=True)
        session.set_triggers(triggers)
        return session, target

    return begin


def test_cpu_and_memory(daemon, attach):
    limit = memory_limit_bytes(Path("/proc/self/cgroup").read_bytes())
    events = ["cpu above 5%", "memory above 60M", f"memory above {6e9 / limit:.4f}%"]
    never = ["cpu above 150%", "memory above 1G", "memory above 99%", "memory above 1M for 1h"]
    text = "".join(f"{event}\n log It is {event}\n" for event in events + never)
    quiet, _ = attach(text)
    session, target = attach(text)
    tell(target, "held = b'x' * (80 << 20)")
    tell(target, "import time")
    print("while True: sum(range(500_000)); time.sleep(0.02)", file=target.stdin, flush=True)
    until(lambda: fired(session) == [1, 1, 1, 0, 0, 0, 0])
    log = logged(daemon, session, "INFO It is cpu above 5%")
    assert "Trigger `cpu above 5%` fired: CPU is at " in log
    assert fired(quiet) == [0] * 7


def test_a_function_is_seen_without_a_recording_and_after_an_exec(attach):
    names = "<module>", "checkout", "absent"
    session, target = attach("".join(f"function {name}\n log Seen\n" for name in names))
    until(lambda: fired(session) == [1, 0, 0])
    program = "def checkout(): print(flush=True); input()\ncheckout()"
    tell(target, f"import os; os.execv({sys.executable!r}, ['python', '-c', {program!r}])")
    until(lambda: fired(session)[1:] == [1, 0])
    assert not sampling(session).samples


def test_a_timer_starts_and_stops_a_recording(attach):
    session, _ = attach("every 100ms max 1\n start sampling")
    until(lambda: sampling(session).samples)
    assert is_sampling(session)
    session.set_triggers("every 100ms max 1\n stop sampling")
    until(lambda: not is_sampling(session))


def test_each_capture_holds_its_own_profile(daemon, attach):
    session, _ = attach("every 100ms max 2\n profile for 200ms\n capture\n log Done")
    until(lambda: log_of(daemon, session).count("INFO Done") == 2)
    first, second = (each.info for each in snapshots_of(daemon, session))
    assert first.end_time.ToNanoseconds() < second.start_time.ToNanoseconds()
    assert first.samples + second.samples == sampling(session).samples
    assert not is_sampling(session)
    assert fired(session) == [2]


def test_a_profile_does_not_end_a_users_recording(daemon, attach):
    before, _ = attach("every 100ms max 1\n profile for 100ms\n log Done", "sampling")
    during, _ = attach("every 100ms max 1\n profile for 300ms\n log Done")
    until(lambda: sampling(during).settings.HasField("duration"))
    during.start()
    for session in before, during:
        logged(daemon, session, "INFO Done")
        assert is_sampling(session) and not sampling(session).settings.HasField("duration")


def test_the_sampling_option_takes_over_from_a_profile(daemon, attach):
    session, target = attach("every 100ms max 1\n profile for 1h")
    until(lambda: is_sampling(session))
    daemon.attach(target.pid, ["sampling"], shared=True)
    assert not sampling(session).settings.HasField("duration")


def test_a_profile_outlasts_a_shorter_one_and_never_stops_the_target(attach):
    session, _ = attach("")
    session.start(duration="300ms", blocking=True)
    session.set_triggers("every 100ms max 1\n profile for 1h")
    until(lambda: sampling(session).settings.duration.seconds > 3000)
    assert not sampling(session).settings.blocking


def test_exit_fires_and_ends_a_profile_early(daemon, attach):
    session, target = attach(
        "every 100ms\n profile for 1h\n capture\nexit for 100ms\n capture\n log Gone"
    )
    until(lambda: sampling(session).samples)
    target.kill()
    logged(daemon, session, "INFO Gone")
    until(lambda: len(snapshots_of(daemon, session)) == 2)
    assert fired(session) == [1, 1]


def test_a_detach_is_no_exit(daemon, attach):
    session, target = attach("every 100ms\n profile for 1h\n capture\nexit\n capture")
    until(lambda: sampling(session).samples)
    session.detach()
    target.kill()
    other, _ = attach("every 200ms\n log Later")
    logged(daemon, other, "INFO Later")
    assert fired(session) == [1, 0]
    assert len(snapshots_of(daemon, session)) == 1


def test_a_failure_is_shown_and_logged_once_and_the_next_action_runs(daemon, attach):
    session, _ = attach("")
    session.stop("telemetry")
    session.clear("telemetry")
    session.set_triggers("every 100ms max 3\n capture\n log Next")
    until(lambda: log_of(daemon, session).count("INFO Next") == 3)
    assert "Nothing new has been recorded" in session.triggers()[0].failure
    assert log_of(daemon, session).count("Nothing new") == 1


def test_only_setting_triggers_resets_them(daemon, attach):
    text = "every 100ms max 1\n log Once"
    session, target = attach(text)
    logged(daemon, session, "INFO Once")
    with pytest.raises(ynp.InvalidArgument, match=r"mine\.txt, line 2"):
        session.set_triggers("exit\n explode", name="mine.txt")
    daemon.attach(target.pid, ["share_cpu=off"], shared=True)
    assert fired(session) == [1]
    session.set_triggers(text)
    until(lambda: log_of(daemon, session).count("INFO Once") == 2)
    assert fired(session) == [1]
    assert session.set_triggers("") == []


def test_the_command_prints_a_file_that_it_can_read(daemon, attach, tmp_path, capfd):
    def run(*arguments, status=0):
        command = ["--connect", f"unix:{daemon.socket}", "triggers", session.id, *arguments]
        assert application.run(list(map(str, command))) == status
        return capfd.readouterr()[bool(status)]

    session, _ = attach("")
    file = tmp_path / "t.txt"
    assert run() == "# No triggers.\n"
    file.write_bytes(b"\xef\xbb\xbfEXIT:\r\n\tlog Gone # really\r\n")
    assert run(file) == "# Not fired.\nEXIT\n    log Gone\n"
    file.write_text(run())
    assert json.loads(run(file, "--json"))["triggers"][0]["actions"] == ["log Gone"]
    file.write_text("exit\n\n  run it\n")
    assert f"{file}, line 3" in run(file, status=2)
    assert "No such file" in run(tmp_path / "none", status=2)


def test_a_slow_capture_delays_no_other_trigger(launch, monkeypatch):
    begun, release, save = threading.Event(), threading.Event(), Library.save

    def slow_save(library, profile, name_format):
        if profile.processes[0].app_name == "slow":
            begun.set()
            release.wait()
        return save(library, profile, name_format)

    monkeypatch.setattr(Library, "save", slow_save)
    pid = launch("obedient.py").pid
    with Embedded() as embedded, ynp.connect(embedded.address) as client:
        slow, other = (client.attach(pid, [f"app_name={n}", "sampling"]) for n in ("slow", "other"))
        slow.set_triggers("every 100ms\n capture\nevery 100ms\n log Tick")
        try:
            assert begun.wait(30)
            count = fired(slow)[0]
            other.set_triggers("every 100ms\n capture")
            until(lambda: len(snapshots_of(client, other)) >= 2 and fired(slow)[1] > count + 1)
            assert fired(slow)[0] == count
        finally:
            release.set()
        for session in slow, other:
            session.set_triggers("")
        until(lambda: "actions" not in thread_names())


def thread_names():
    return {thread.name for thread in threading.enumerate()}


def test_nothing_is_left_to_wake_once_triggers_are_spent_or_removed(launch):
    pid = launch("obedient.py").pid
    with Embedded() as embedded, ynp.connect(embedded.address) as client:
        session = client.attach(pid)
        assert "triggers" not in thread_names()

        def held():
            links = (os.path.realpath(fd) for fd in Path("/proc/self/fd").iterdir())
            return sum(link.startswith(f"/proc/{pid}/") for link in links)

        until(lambda: session.telemetry().points)  # by then the recorder has opened its files
        idle = held()
        session.set_triggers("function absent\n log No")
        until(lambda: held() > idle)
        session.set_triggers("every 100ms max 1\n log Once")
        until(lambda: "triggers" not in thread_names())
        until(lambda: held() <= idle)  # the recorder opens some for a moment
