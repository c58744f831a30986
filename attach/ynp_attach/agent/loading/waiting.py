"""Tells why a main thread reaches no safe point, and ends the waits that nobody can see end."""

import contextlib
import errno
from pathlib import Path

from ynp_attach.agent.loading.errand import Wake
from ynp_attach.dump import dump
from ynp_attach.errors import AttachError
from ynp_attach.hangs.kernel import SystemCall, blocked_in
from ynp_attach.process.procfs import read_page
from ynp_attach.records import FrameKind
from ynp_attach.target import Target

_ALL_BLOCKED = 0x7FFBFEFF  # signals 1 to 31, but for SIGKILL and SIGSTOP
_EPOLL = (232, 281, 441)
_ACTIVITIES = {
    **dict.fromkeys((35, 230), "sleeping"),
    **dict.fromkeys((0, 17, 19, 45, 47), "waiting to read"),
    **dict.fromkeys((1, 18, 20, 44, 46), "waiting to write"),
    **dict.fromkeys((7, 23, 270, 271, *_EPOLL), "sleeping or waiting for I/O"),
    **dict.fromkeys((43, 288), "waiting for a connection"),
    **dict.fromkeys((61, 247), "waiting for a child process"),
    202: "waiting for a lock",
}


def is_suspended(pid: int) -> bool:
    try:
        return read_page(f"/proc/{pid}/stat").rpartition(b") ")[2].startswith(b"T")
    except OSError:
        return False


def is_lone(pid: int) -> bool | None:
    """Whether the main thread is the only one, but for those of an agent that is leaving.

    None if it is too early to say: an agent's thread starts anew after each fork, and has the
    main thread's name until it gets to run.
    """
    lone: bool | None = True
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            head, _, tail = read_page(f"{task}/stat").rpartition(b")")
            if task.name == str(pid) or head.partition(b"(")[2] == b"ynp agent":
                continue
            if not _is_starting(dict(enumerate(tail.split(), start=3))):
                return False
            lone = None
    return lone


def _is_starting(stat: dict[int, bytes]) -> bool:
    """Not asleep, with no CPU time yet, and its signals blocked. See proc_pid_stat(5)."""
    return stat[3] in b"RD" and stat[14] == stat[15] == b"0" and int(stat[32]) == _ALL_BLOCKED


def main_call(pid: int) -> SystemCall | None:
    try:
        return blocked_in(pid, pid)
    except OSError:
        return None


def why_waiting(target: Target) -> str:
    call = main_call(target.process.pid)
    activity = _ACTIVITIES.get(call.number, "in a system call") if call else "in native code"
    if target.runtime.layout.pending_any_thread:
        return f"no thread has run Python code yet, and the main thread is {activity}"
    return f"the main thread is {activity}, and before Python 3.12 no other can load the agent"


def plan_wake(target: Target) -> Wake | None:
    pid = target.process.pid
    call = main_call(pid)
    if not call or not (call.futex or call.number in _EPOLL):
        return None
    try:
        frames = [frame for each in dump(target) if each.tid == pid for frame in each.frames]
    except AttachError:
        return None
    modules = [each.function.module for each in frames if each.function.kind is FrameKind.PYTHON]
    if not modules or main_call(pid) != call:
        return None
    if call.futex and modules[0] == "threading":
        # After EINTR, Python's locks make the pending calls and wait out the rest of their time.
        return Wake(call.number, call.first, -errno.EINTR)
    if not call.futex and modules[:2] == ["selectors", "asyncio.base_events"]:
        return Wake(call.number, call.first, 0)  # the loop finds nothing due, and waits again
    return None
