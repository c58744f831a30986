"""Installs and uses the real service. It changes the system, so it runs only in the guest."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

YNP, YNPD = "/opt/ynpd/bin/ynp", "/opt/ynpd/bin/ynpd"
OPTIONS = Path("/etc/ynpd/options")
DROP_IN = Path("/run/systemd/system/ynpd.service.d/checks.conf")
PROGRAM = "/home/shop/service.py"


def run(*command, user=None):
    prefix = ["runuser", "-u", user, "--"] if user else []
    done = subprocess.run([*prefix, *map(str, command)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def ynp(*arguments):
    """As a member of the socket's group, who names no address."""
    return json.loads(run(YNP, "--json", *arguments, user="engineer"))


def show(name, unit="ynpd"):
    return run("systemctl", "show", "--value", "--property", name, unit).strip()


def until(condition):
    while not (result := condition()):
        time.sleep(0.5)
    return result


def session_of(pid):
    sessions = ynp("sessions")["sessions"]
    attached = (each for each in sessions if each["state"] == "SESSION_STATE_ATTACHED")
    return next((each for each in attached if each["pid"] == pid), None)


def recorded(*arguments, user="engineer"):
    """Record, and return the samples that were taken in the target's busy function."""
    lines = run(YNP, "record", "-f", "collapsed", "-o", "-", *arguments, user=user).splitlines()
    return sum(int(line.rpartition(" ")[2]) for line in lines if ";unit (" in line)


def await_restart(after):
    until(lambda: show("MainPID") not in ("0", str(after)) and show("SubState") == "running")


def assert_unharmed(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    assert "\nTracerPid:\t0\n" in status
    assert status.split("State:\t")[1][0] in "RS"


def journal():
    run("journalctl", "--sync")
    return run("journalctl", "--unit=ynpd", "--output=cat")


@pytest.fixture(scope="module", autouse=True)
def installed():
    assert Path("/etc/systemd/system/checks.service").exists(), "Run this as: make test-vm"
    Path("/proc/sys/kernel/yama/ptrace_scope").write_text("1")
    run(YNPD, "install", "auto_attach=unit:shop*")
    run("useradd", "--groups=ynpd", "engineer")
    run("useradd", "outsider")
    run("useradd", "--create-home", "shop")
    shutil.copy("/srv/service.py", PROGRAM)
    Path("/home/shop").chmod(0o700)


@pytest.fixture
def target():
    """Another user's sandboxed service, whose source is in a folder that the unit hides."""
    sandbox = ("--uid=shop", "--property=PrivateTmp=yes", "--property=ProtectSystem=strict")
    run("systemd-run", "--unit=shop", "--collect", *sandbox, "/usr/bin/python3", PROGRAM, 1)
    pid = int(show("MainPID", "shop"))
    until(lambda: "READY" in run("journalctl", f"_PID={pid}"))
    yield pid
    assert_unharmed(pid)
    run("systemctl", "stop", "shop")


@pytest.fixture
def override():
    def restart_with(settings):
        DROP_IN.parent.mkdir(exist_ok=True)
        DROP_IN.write_text(f"[Service]\n{settings}\n")
        run("systemctl", "daemon-reload")
        run("systemctl", "restart", "ynpd")

    yield restart_with
    restart_with("")


def test_the_service_runs_confined_as_its_own_user():
    assert (show("SubState"), show("UnitFileState")) == ("running", "enabled")
    assert "unix:/run/ynpd/ynpd.sock" in show("StatusText")
    status = Path(f"/proc/{show('MainPID')}/status").read_text()
    assert f"\nUid:\t{run('id', '-u', 'ynpd').strip()}\t" in status
    assert f"\nCapEff:\t{1 << 2 | 1 << 19 | 1 << 40:016x}\n" in status
    assert "\nSeccomp:\t2\n" in status
    group = Path(f"/sys/fs/cgroup{show('ControlGroup')}")
    assert (group / "cpu.max").read_text() == "10000 10000\n"
    assert (group / "memory.max").read_text() == f"{2 << 30}\n"


def test_only_the_group_may_use_the_socket():
    assert "sessions" in ynp("sessions")
    with pytest.raises(AssertionError, match="may not use"):
        run(YNP, "--connect", "unix:/run/ynpd/ynpd.sock", "sessions", user="outsider")


def test_tcp_serves_with_the_kept_certificate_and_token():
    state = Path("/var/lib/ynpd")
    token, address = ((state / name).read_text().strip() for name in ("viewer.token", "address"))
    client = ("env", f"YNP_TOKEN={token}", f"YNP_CA={state}/certificate.pem", YNP)
    assert "sessions" in json.loads(run(*client, "--connect", address, "--json", "sessions"))


def test_a_units_process_is_attached_and_dumped_with_its_source(target):
    assert until(lambda: session_of(target))["rule"] == "unit:shop*"
    threads = {thread["name"]: thread for thread in ynp("dump", target)["threads"]}
    assert set(threads) == {"MainThread", "wait-0"}
    assert threads["MainThread"]["frames"][-1]["source"] == "main(*map(int, sys.argv[1:]))"


@pytest.mark.parametrize("flags", [[], ["--blocking"]], ids=["reading", "blocking"])
def test_the_service_records(target, flags):
    assert recorded("-d", "3s", *flags, target) > 0


def test_no_system_call_that_the_daemon_makes_is_filtered(target, override):
    """The sampler carries on without some calls, so here a filtered one kills instead."""
    override("SystemCallErrorNumber=kill")
    daemon = show("MainPID")
    assert recorded("-d", "3s", target) > 0
    assert recorded("-d", "3s", "--blocking", target) > 0
    assert recorded("-d", "3s", "-O", "tracing=full", target) > 0
    heap = run(YNP, "heap", "-O", "max_pause=60s", "-o", "/tmp/heap.ynp", target, user="engineer")
    assert "RETAINED" in heap
    assert show("MainPID") == daemon


def test_after_kill_9_the_service_is_back_with_its_sessions(target):
    run(YNP, "attach", target, "sampling", "app_name=kept")
    daemon = int(show("MainPID"))
    blocking = [YNP, "record", "--blocking", "-o", "/tmp/cut.ynp", str(target)]
    with subprocess.Popen(blocking):
        until(lambda: "tracer.py" in run("systemctl", "status", "--full", "ynpd"))
        os.kill(daemon, signal.SIGKILL)
    await_restart(after=daemon)
    session = until(lambda: session_of(target))
    assert session["app_name"] == "kept"
    assert "sampling" in session["options"]


def test_the_watchdog_replaces_a_daemon_that_hangs(override):
    override("WatchdogSec=15")
    daemon = int(show("MainPID"))
    pings = set()
    until(lambda: pings.add(show("WatchdogTimestampMonotonic")) or len(pings) > 4)
    assert int(show("MainPID")) == daemon
    os.kill(daemon, signal.SIGSTOP)
    await_restart(after=daemon)
    assert "Watchdog timeout" in journal()
    assert "Fatal Python error: Aborted" in journal()


def test_an_upgrade_keeps_the_options_and_saves_the_recording(target):
    edited = OPTIONS.read_text() + "snapshot_name_format=edited-{pid}\n"
    OPTIONS.write_text(edited)
    daemon = show("MainPID")
    run(YNP, "attach", target, "sampling", "app_name=upgraded")
    until(lambda: any(int(each["samples"]) for each in session_of(target)["recordings"]))
    run(YNPD, "install")
    assert OPTIONS.read_text() == edited
    assert show("SubState") == "running"
    assert show("MainPID") != daemon
    assert "upgraded" in (each["app_name"] for each in ynp("snapshots")["snapshots"])


def test_a_wrong_option_stops_the_service_for_good():
    right = OPTIONS.read_text()
    OPTIONS.write_text(right + "keep_sise=1G\n")
    with pytest.raises(AssertionError, match="journalctl"):
        run(YNPD, "install", "auto_attach=unit:shop*")
    assert (show("ActiveState"), show("ExecMainStatus")) == ("failed", "2")
    assert "keep_sise" in journal()
    OPTIONS.write_text(right)
    run("systemctl", "start", "ynpd")


@pytest.mark.parametrize("flags", [[], ["--blocking"]], ids=["reading", "blocking"])
def test_an_ordinary_user_records_a_command_under_yama(flags):
    program = "import time\ndef unit(): time.sleep(8)\nunit()"
    assert recorded(*flags, "--", "/usr/bin/python3", "-c", program, user="outsider") > 0


def test_yama_is_named_when_it_refuses_an_ordinary_user(target):
    with pytest.raises(AssertionError, match="ptrace_scope is 1"):
        run(YNP, "dump", target, user="shop")
