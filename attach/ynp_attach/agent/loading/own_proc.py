"""Finds a process in the /proc that it sees itself, which may be that of an outer PID namespace."""

import contextlib
from pathlib import Path

from ynp_attach.cpython.frames import host_tids
from ynp_attach.process.handle import Process
from ynp_attach.process.procfs import namespace_ids


def proc_level(process: Process) -> int | None:
    """Which of its `namespace_ids` that /proc knows it by. None if it is not there."""
    with process.folder() as folder:
        for level, pid in reversed(list(enumerate(namespace_ids(folder)))):
            # Nothing is opened: the process chooses what is mounted there.
            with contextlib.suppress(OSError):
                if (folder / f"root/proc/{pid}/ns/pid").samefile(folder / "ns/pid"):
                    return level
    return None


def descriptor_path(process: Process, own_tid: int, descriptor: int) -> str:
    """How the thread with that id in its own namespace can open one of its descriptors."""
    tid, level = own_tid, proc_level(process)
    if level is not None:
        with contextlib.suppress(KeyError, OSError):  # it has given up waiting for us
            task = Path(f"/proc/{process.pid}/task/{host_tids(process.pid)[own_tid]}")
            tid = namespace_ids(task)[level]
    # Not /proc/self/fd/N: the application may use that name, and a debugger would open its own
    # descriptor N.
    return f"/proc/self/task/{tid}/fd/{descriptor}"
