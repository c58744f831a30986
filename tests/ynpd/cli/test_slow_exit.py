"""A program that takes its time to exit, after its agent has left."""

import sys
import threading

from tests.waiting import until
from ynpd.sessions.agent.run import AgentRun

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
