"""Compares `ynp dump` with pystack, on every process of a stopped program."""

import json
import os
import signal
from pathlib import Path

import psutil
from pystack.engine import get_process_threads

from tests.waiting import until

LOOPS = {"checksum", "slow_query", "rank"}


def assert_same_stacks(ynp, program, function):
    """The worker must be in the function, or two tools that saw nothing would agree."""
    try:
        stacks = {program.root: _compare(ynp, program.root)}
        for child in psutil.Process(program.root).children(recursive=True):
            stacks[child.pid] = _compare(ynp, child.pid)
    finally:
        os.killpg(program.root, signal.SIGCONT)
    assert function in {frame[1] for stack in stacks[program.worker] for frame in stack}


def _compare(ynp, pid):
    """pystack gives a function's plain name."""
    ours = sorted(
        [
            (frame["file"], frame["function"].rpartition(".")[2], frame["line"])
            for frame in reversed(thread["frames"])
        ]
        for thread in until(lambda: _stopped_at_rest(ynp, pid))
        if thread["frames"]
    )
    assert ours == _pystacks(pid)
    return ours


def _stopped_at_rest(ynp, pid):
    """Its threads, if no frame is half made: the two tools need not agree on showing such a one."""
    os.kill(pid, signal.SIGSTOP)
    tasks = Path(f"/proc/{pid}/task")
    until(lambda: all(") T " in (task / "stat").read_text() for task in tasks.iterdir()))
    threads = json.loads(ynp("dump", pid, "--json"))["threads"]
    if all(map(_at_rest, threads)):
        return threads
    os.kill(pid, signal.SIGCONT)
    return None


def _at_rest(thread):
    """A thread can wait for the GIL, which is a system call, on entering a function."""
    innermost = thread["frames"][:1]
    if any(frame["source"].lstrip().startswith(("def ", "async def ", "@")) for frame in innermost):
        return False
    in_system_call = not Path(f"/proc/{thread['tid']}/syscall").read_text().startswith("-1")
    return in_system_call or any(frame["function"] in LOOPS for frame in innermost)


def _pystacks(pid):
    """Without thread ids: for a uWSGI worker, pystack gives the master's, from before the fork."""
    stacks = (
        [(each.code.filename, each.code.scope, each.code.location.lineno) for each in thread.frames]
        for thread in get_process_threads(pid, stop_process=False)
    )
    return sorted(filter(None, stacks))
