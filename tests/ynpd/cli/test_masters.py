"""One-shot commands on a master, whose workers do the work."""

import json
import sys
from pathlib import Path

from tests.waiting import until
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
    return master, int(master.stdout.readline())


def test_a_master_that_never_loads_the_agent_costs_no_recording(ynp, spawn, monkeypatch):
    master, _ = start_master(spawn)
    until(lambda: Path(f"/proc/{master.pid}/syscall").read_text().startswith("0 0x0 "))
    monkeypatch.setattr(commands, "_SETTLE_SECONDS", 0.1)
    printed = ynp("record", master.pid, "--children", "-d", "1", "-O", "exceptions=on", "--json")
    assert "KeyError" in [row["name"] for row in json.loads(printed)["rows"]]
    assert "The agent did not record every process." in ynp.err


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
