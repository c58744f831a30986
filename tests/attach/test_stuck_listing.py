"""A process whose memory does not answer keeps no other from being listed."""

import threading

import psutil

from tests.waiting import until
from ynp_attach import discovery


def test_a_read_that_blocks_is_named_and_waited_for_by_one_thread(launch, monkeypatch):
    stuck, other = launch("obedient.py").pid, launch("obedient.py").pid
    release, reads, find_builds = threading.Event(), [], discovery.find_builds

    def blocking(process, *arguments):
        if process.pid == stuck:
            reads.append(process.pid)
            release.wait()
        return find_builds(process, *arguments)

    def problems():
        return {found.info.pid: found.problem for found in discovery.python_processes()}

    monkeypatch.setattr(psutil, "pids", lambda: [stuck, other])
    monkeypatch.setattr(discovery, "find_builds", blocking)
    monkeypatch.setattr(discovery, "_PATIENCE_SECONDS", 0.1)
    try:
        until(lambda: not problems()[other] and reads)
        assert "does not return" in problems()[stuck]
        assert reads == [stuck]
    finally:
        release.set()
    until(lambda: problems() == {stuck: "", other: ""})
