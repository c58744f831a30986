"""Lists the Python processes of this host, only by reading."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ynp_attach.cpython.builds import Verdicts, find_builds
from ynp_attach.cpython.runtime import Unsettled, find_runtime
from ynp_attach.errors import AccessDenied, AttachError, NoSuchProcess, NotPython
from ynp_attach.process.handle import Process
from ynp_attach.process.info import ProcessInfo, describe, is_interpreter_name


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
    import psutil

    try:
        children = psutil.Process(pid).children(recursive=True)
        return _survey(child.pid for child in children if child.pid != os.getpid())
    except psutil.Error:
        return []


def _survey(pids: Iterable[int]) -> list[Found]:
    # By user: a verdict comes from memory that a process can forge, and must not hide another's.
    verdicts: dict[int, Verdicts] = defaultdict(dict)
    found = []
    for pid in sorted(pids):
        with (
            contextlib.suppress(NoSuchProcess, NotPython, AccessDenied),
            contextlib.closing(Process.open(pid)) as process,
        ):
            if entry := _examine(process, verdicts[process.status().uids[0]]):
                found.append(entry)
    return found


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
