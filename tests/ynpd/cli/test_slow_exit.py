"""A program that takes its time to exit, after its agent has left or its memory has gone."""

import sys
import threading

from tests.waiting import until
from ynpd.sessions.agent.run import AgentRun
from ynpd.sessions.errors import Reason, Refusal

PROGRAM = """
import os
class Slow:
    def __del__(self, read=os.read):
        read(0, 1)
slow = Slow()
"""


def test_a_slow_exit_is_no_failure(start_ynp, daemon, monkeypatch):
    noticed, awaits_exit = threading.Event(), AgentRun._awaits_exit

    def notice(run, link):
        noticed.set()
        return awaits_exit(run, link)

    monkeypatch.setattr(AgentRun, "_awaits_exit", notice)
    record = start_ynp("record", "-O", "tracing=full", "--", sys.executable, "-c", PROGRAM)
    until(noticed.is_set)
    out, err = record.communicate("\n", timeout=60)
    assert record.returncode == 0, err
    assert "Slow" in out


def test_a_command_that_is_exiting_is_not_said_to_run_on(start_ynp, daemon, monkeypatch):
    def find_it_gone(*_):
        raise Refusal(Reason.NO_SUCH_PROCESS, "It has exited.", "")

    monkeypatch.setattr("ynpd.sessions.registry.open_starting", find_it_gone)
    _, err = start_ynp("record", "--", "sleep", "0.3").communicate(timeout=60)
    assert "'sleep' exited with status 0" in err
