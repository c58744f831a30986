"""One-shot commands on a master, whose workers do the work."""

import signal
import sys
from pathlib import Path

import pytest

from tests.waiting import until
from ynp import connect
from ynpd.cli import leads
from ynpd.sessions.agent import commands

# The master blocks in a read, where it cannot load the agent. Its worker ends when it does.
PROGRAM = """
import os, select
alive, held = os.pipe()
if os.fork() == 0:
    os.close(held)
    print(os.getpid(), flush=True)
    while not select.select([alive], [], [], 0.01)[0]:
        try:
            raise KeyError
        except KeyError:
            pass
    os._exit(0)
os.read(0, 1)
os.close(held)
os.wait()
"""


def start_master(spawn):
    master = spawn(sys.executable, "-c", PROGRAM)
    worker = int(master.stdout.readline())
    until(lambda: Path(f"/proc/{master.pid}/syscall").read_text().startswith("0 0x0 "))
    return master, worker


def left_out(master):
    return f"The agent did not record every process. Left out: {master.pid} (the parent). "


def test_a_master_that_never_loads_the_agent_holds_up_nothing(ynp, spawn, monkeypatch):
    master, _ = start_master(spawn)
    # A start that waited for the master would last until its load had failed.
    monkeypatch.setattr(commands, "_SETTLE_SECONDS", 3600)
    options = "exceptions=on,probe_on=sql,sampling"
    printed = ynp("record", master.pid, "--children", "-d", "1", "-O", options)
    assert "KeyError" in printed
    assert ynp.err.startswith(f"{left_out(master)}The agent cannot load yet")
    assert len(ynp.err.splitlines()) == 1


@pytest.mark.parametrize("ending", ["Ctrl-C", "agent_timeout"])
def test_the_master_is_named_with_no_duration(daemon, start_ynp, spawn, ending):
    master, _ = start_master(spawn)
    options = "exceptions=on,sampling" + ",agent_timeout=5s" * (ending == "agent_timeout")
    recording = start_ynp("record", master.pid, "--children", "-r", 50, "-O", options)

    def is_due(session):
        # The command sets the rate once it has started the agent's recordings.
        sampling, *others = session.info.recordings
        has_failed = any(each.failure for each in others)
        return sampling.settings.rate_hz == 50 and (has_failed or ending == "Ctrl-C")

    with connect(daemon.address) as client:
        until(lambda: any(is_due(each) for each in client.sessions() if not each.info.parent_id))
    recording.send_signal(signal.SIGINT)
    _, err = recording.communicate(timeout=60)
    assert recording.returncode == 0 and left_out(master) in err


def test_a_master_alone_is_given_up_early(daemon, start_ynp, spawn, monkeypatch):
    master, worker = start_master(spawn)
    monkeypatch.setattr(commands, "_SETTLE_SECONDS", 0)
    recording = start_ynp("record", master.pid, "-d", 1, "-O", "exceptions=on")
    *_, cause, remedy = recording.communicate(timeout=120)[1].splitlines()
    assert recording.returncode == 1
    assert f"did not load into process {master.pid} within 5 s" in cause
    assert f"left out: {worker}. Add --children" in remedy


def test_the_users_own_timeout_holds_for_a_master(ynp, spawn):
    master, _ = start_master(spawn)
    options = "exceptions=on,agent_timeout=300ms"
    assert "within 0.3 s" in ynp("record", master.pid, "-d", 1, "-O", options, status=1)


def test_top_names_the_workers(ynp, spawn):
    master, worker = start_master(spawn)
    ynp("top", master.pid, "-d", "0.1")
    assert f"children of {master.pid} are left out: {worker}." in ynp.err


def test_record_names_workers_that_ended_before_it_did(ynp, daemon, spawn, monkeypatch):
    master, worker = start_master(spawn)
    workers = leads.workers

    def end_once_seen(client, pid):
        if seen := workers(client, pid):
            print(file=master.stdin, flush=True)
        return seen

    monkeypatch.setattr(leads, "workers", end_once_seen)
    ynp("record", master.pid)
    assert f"children of {master.pid} are left out: {worker}." in ynp.err
