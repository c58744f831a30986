"""Lists the Python processes of this host, only by reading."""

import contextlib
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path

from ynp_attach.cpython.builds import Verdicts, find_builds
from ynp_attach.cpython.runtime import Unsettled, find_runtime
from ynp_attach.errors import AccessDenied, AttachError, NoSuchProcess, NotPython
from ynp_attach.process.census import all_processes
from ynp_attach.process.handle import Process
from ynp_attach.process.info import ProcessInfo, describe, is_interpreter_name
from ynp_attach.process.lineage import Lineage
from ynp_attach.process.procfs import Stat, peek

_HELPERS = (
    "/ynp_attach/process/tracer.py",
    "ynp_attach.agent.loading.helper",
    "ynpd.sessions.analysis_job",
)
_PATIENCE_SECONDS = 2.0

_stuck: set[int] = set()  # PIDs that a thread still waits for, so that no second one joins it


@dataclass(frozen=True, slots=True)
class Found:
    info: ProcessInfo
    python_version: str  # empty if it could not be read
    python_flavor: str
    attachable: bool
    problem: str  # why not: a line of cause, and one of remedy


def python_processes() -> list[Found]:
    """Return every process that has CPython loaded or looks as if it had, in order of PID."""
    import psutil  # Slow to import, and attaching does without it.

    return _survey(psutil.pids())


def python_descendants(pid: int) -> list[Found]:
    """In order of PID, and without this program and its helpers."""
    root = peek(pid)
    if not root:
        return []
    family = Lineage(pid, root.birth, [root]).admit(all_processes())
    others = {stat.pid: stat for stat in family if stat.pid != pid}
    return [found for found in _survey(others) if not is_ours(others[found.info.pid], found.info)]


def python_children(pid: int) -> list[Found]:
    return [found for found in python_descendants(pid) if found.info.parent == pid]


def runs_python_in_a_copy(pid: int) -> bool:
    """Whether a child is Python and has the same executable, as in a one-file bundle."""
    copies = []
    for stat in all_processes():
        with contextlib.suppress(OSError):
            if stat.parent == pid and Path(f"/proc/{pid}/exe").samefile(f"/proc/{stat.pid}/exe"):
                copies.append(stat.pid)
    return any(found.python_version for found in _survey(copies))


def is_ours(stat: Stat, info: ProcessInfo) -> bool:
    """Whether a process is this one, one of its helpers, or on its way to becoming one."""
    helper = any(word.endswith(_HELPERS) for word in info.command[1:4])
    return helper or os.getpid() in (stat.pid, stat.parent if stat.forked else None)


def _survey(pids: Iterable[int]) -> list[Found]:
    # By user: a verdict comes from memory that a process can forge, and must not hide another's.
    verdicts: dict[int, Verdicts] = defaultdict(dict)
    found = []
    for pid in sorted(pids):
        with (
            contextlib.suppress(NoSuchProcess, NotPython, AccessDenied),
            contextlib.closing(Process.open(pid)) as process,
        ):
            try:
                entry = _examine_apart(pid, verdicts[process.status().uids[0]])
            except TimeoutError:
                entry = _unanswering(process)
            if entry:
                found.append(entry)
    return found


def _examine_apart(pid: int, verdicts: Verdicts) -> Found | None:
    """Raise TimeoutError if the kernel holds up a read. That uses no CPU, unlike a slow look."""
    if pid in _stuck:
        raise TimeoutError
    result: Future[Found | None] = Future()
    clocks: list[int] = []

    def look() -> None:
        clocks.append(time.pthread_getcpuclockid(threading.get_ident()))
        try:
            with contextlib.closing(Process.open(pid)) as process:
                result.set_result(_examine(process, verdicts))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=look, name="survey", daemon=True).start()
    used = None
    while not wait([result], _PATIENCE_SECONDS / 2).done:
        with contextlib.suppress(OSError, IndexError):  # it has just ended, or is yet to begin
            before, used = used, time.clock_gettime_ns(clocks[0])
            if before == used:
                _stuck.add(pid)
                result.add_done_callback(lambda _: _stuck.discard(pid))
                break
    return result.result(0)


def _unanswering(process: Process) -> Found | None:
    with process.folder() as folder:
        if not is_interpreter_name(str((folder / "exe").readlink())):
            return None
    problem = AttachError(
        f"A read of process {process.pid} does not return.",
        "Its memory may be swapped out or on a stalled file system. Try again.",
    )
    return Found(describe(process, with_command=False), "", "", False, str(problem))


def _examine(process: Process, verdicts: Verdicts) -> Found | None:
    builds = []
    try:
        with contextlib.closing(process.open_memory()) as memory:
            builds = list(find_builds(process, memory, verdicts))
            runtime = find_runtime(process.pid, memory, builds)
    except AccessDenied as denied:
        info = describe(process)
        names = (process.stat().name, *info.command[:1])
        return (
            Found(info, "", "", False, str(denied))
            if any(map(is_interpreter_name, names))
            else None
        )
    except (AttachError, Unsettled) as error:
        if not builds:
            raise
        build = builds[0]
        return Found(describe(process), str(build.version or ""), build.flavor, False, str(error))
    if runtime is None:
        return None
    return Found(describe(process), runtime.version, runtime.flavor, True, "")
