"""Finds, only by reading, the reasons not to load the agent into a process."""

import os
import re
import time
from pathlib import Path

from ynp_attach.agent.loading import seccomp
from ynp_attach.agent.loading.own_proc import proc_level
from ynp_attach.cpython.layout import ABSENT
from ynp_attach.errors import AccessDenied, AttachError
from ynp_attach.process.access import check_can_stop
from ynp_attach.process.memory import read_int
from ynp_attach.process.procfs import read_status
from ynp_attach.target import Target

_DESCRIPTORS_NEEDED = 8  # three for us, and some that the application may want meanwhile
# For the bootstrap's greeting and answer. An answer after the library may be past the limit, but
# the next try finds the library loaded, and so has a short file.
_FILE_BYTES_NEEDED = 512
_MAX_ENVIRONMENT_BYTES = 4 << 20
_TRACER_LOOKS = 5
_CAP_SYS_ADMIN = 1 << 21
_OPT_OUT = re.compile(rb"(?:^|\0)PYTHON_DISABLE_REMOTE_DEBUG=[^\0]")
_OPEN_FILES = re.compile(rb"^Max open files +(\d+)", re.MULTILINE)
_FILE_SIZE = re.compile(rb"^Max file size +(\d+)", re.MULTILINE)


def check_loadable(target: Target, interpreter: int) -> None:
    process, pid = target.process, target.process.pid
    if _has_opted_out(target, interpreter):
        raise AccessDenied(
            f"Process {pid} has disabled remote debugging.",
            "Start it without PYTHON_DISABLE_REMOTE_DEBUG and -X disable-remote-debug.",
        )
    check_untraced(pid)
    limits = process.read("limits", 4096)
    limit = _OPEN_FILES.search(limits)
    with process.folder() as folder:
        crowded = limit and _free_descriptors(folder, int(limit[1])) < _DESCRIPTORS_NEEDED
    if proc_level(process) is None:
        raise AttachError(
            f"Process {pid} has no /proc that shows it, through which it would open the agent.",
            "Mount /proc in its container or chroot.",
        )
    if crowded:
        raise AttachError(
            f"Process {pid} has too few free file descriptors to load the agent.",
            f"Raise its limit, as with `prlimit --pid {pid} --nofile=N`.",
        )
    if (largest := _FILE_SIZE.search(limits)) and int(largest[1]) < _FILE_BYTES_NEEDED:
        raise AttachError(
            f"Process {pid} has too low a limit on the size of files to load the agent.",
            f"Raise it, as with `prlimit --pid {pid} --fsize=N`.",
        )


def has_filters_to_read(pid: int, trusted: bool) -> bool:
    """Refuse a seccomp policy that surely kills, or that we cannot read and nobody vouches for."""
    modes = seccomp.modes(pid).values()
    if seccomp.STRICT in modes:
        raise lethal_policy(pid, seccomp.CALLS[0])
    if not modes:
        return False
    # The kernel shows filters only to a process that has this, and no filter of its own.
    is_administrator = read_status(Path("/proc/self")).effective & _CAP_SYS_ADMIN
    if is_administrator and not seccomp.modes(os.getpid()):
        return True
    if not trusted:
        raise unknown_policy(pid)
    return False


def lethal_policy(pid: int, call: seccomp.Call) -> AccessDenied:
    return AccessDenied(
        f"The seccomp policy of process {pid} could kill it for the agent's {call.name}.",
        "Allow that call, or have the policy answer with an error, as SystemCallErrorNumber= does.",
    )


def unknown_policy(pid: int) -> AccessDenied:
    return AccessDenied(
        f"Process {pid} has a seccomp policy that ynpd cannot check, and that might kill it.",
        "If it only answers with errors, as Docker's default does, "
        "give the option agent_trust_seccomp.",
    )


def check_untraced(pid: int) -> None:
    """One that comes and goes, as that of --blocking does, is no reason to refuse."""
    for looks_left in reversed(range(_TRACER_LOOKS)):
        try:
            check_can_stop(pid, "Detach that tracer first.")
            return
        except AccessDenied:
            if not looks_left:
                raise
            time.sleep(0.002)


def _has_opted_out(target: Target, interpreter: int) -> bool:
    setting = target.runtime.layout.interp_remote_debug
    if setting == ABSENT:  # Python ignores the variable, but its owner's wish is plain
        return bool(_OPT_OUT.search(target.process.read("environ", _MAX_ENVIRONMENT_BYTES)))
    return read_int(target.memory, interpreter + setting, 4) != 1


def _free_descriptors(folder: Path, limit: int) -> int:
    with os.scandir(folder / "fd") as descriptors:
        return limit - sum(int(each.name) < limit for each in descriptors)
