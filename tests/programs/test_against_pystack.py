"""Compares `ynp dump` with pystack, on every process of a stopped program."""

import json
import os
import signal
import time
from pathlib import Path

import psutil
import pytest
from pystack.engine import get_process_threads

LOOPS = {"checksum", "slow_query", "rank"}


def threads(ynp, pid):
    return json.loads(ynp("dump", pid, "--json"))["threads"]


def stop(ynp, pid):
    """Stop it where no frame is half made: the two tools need not agree on showing such a one."""
    while True:
        os.kill(pid, signal.SIGSTOP)
        while not all(thread["state"].endswith("STOPPED") for thread in threads(ynp, pid)):
            time.sleep(0.01)
        if all(at_rest(thread) for thread in threads(ynp, pid)):
            return
        os.kill(pid, signal.SIGCONT)
        time.sleep(0.05)


def at_rest(thread):
    in_system_call = not Path(f"/proc/{thread['tid']}/syscall").read_text().startswith("-1")
    return in_system_call or any(frame["function"] in LOOPS for frame in thread["frames"][:1])


def ours(ynp, pid):
    """pystack gives a function's plain name."""
    return sorted(
        [
            (frame["file"], frame["function"].rpartition(".")[2], frame["line"])
            for frame in reversed(thread["frames"])
        ]
        for thread in threads(ynp, pid)
        if thread["frames"]
    )


def pystacks(pid):
    """Without thread ids: for a uWSGI worker, pystack gives the master's, from before the fork."""
    stacks = (
        [(each.code.filename, each.code.scope, each.code.location.lineno) for each in thread.frames]
        for thread in get_process_threads(pid, stop_process=False)
    )
    return sorted(filter(None, stacks))


@pytest.mark.parametrize(
    ("name", "fault", "function"),
    [
        ("gunicorn", "contention", "contention"),
        ("uvicorn", "deadlock", "deadlock"),
        ("uwsgi", "slow_query", "slow_query"),
        ("celery", "hot_spot", "hot_spot"),
        ("pool", "deadlock", "deadlock"),
        ("numpy", "", "main"),
    ],
)
def test_the_stacks_are_the_same(ynp, plant, name, fault, function):
    program = plant(name, fault)
    stop(ynp, program.root)
    for child in psutil.Process(program.root).children():
        stop(ynp, child.pid)
        assert ours(ynp, child.pid) == pystacks(child.pid)
    assert ours(ynp, program.root) == pystacks(program.root)
    assert function in {frame[1] for stack in ours(ynp, program.worker) for frame in stack}
