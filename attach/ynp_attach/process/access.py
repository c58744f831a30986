"""Explains why the kernel denies us a process, and what to do about it here."""

import contextlib
import ctypes
from dataclasses import dataclass
from pathlib import Path

from ynp_attach.errors import AccessDenied
from ynp_attach.process.procfs import Status, read_stat, read_status, user_name

CAP_READ_ANY_FILE = 1 << 1 | 1 << 2  # CAP_DAC_OVERRIDE or CAP_DAC_READ_SEARCH
CAP_SYS_PTRACE = 1 << 19
HEAP_HOLDER = "ynp_attach.heap.copying.holder"  # the module that a memory snapshot stops with

_PR_SET_PTRACER = 0x59616D61
_YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")

# Looked up now: a forked child of a threaded process must stay out of the dynamic loader.
_prctl = ctypes.CDLL(None).prctl
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]


@dataclass(frozen=True, slots=True)
class Circumstances:
    """What the kernel weighs before it lets one process read another."""

    ours: Status
    theirs: Status | None  # None if /proc hides the process
    owner: int  # of its /proc files: root if it is not dumpable, else its effective user
    yama_scope: int


def denial(pid: int, act: str = "read") -> AccessDenied:
    """Build the error for a process that we were just not allowed to read, or to stop."""
    folder = Path(f"/proc/{pid}")
    try:
        theirs, owner = read_status(folder), (folder / "mem").stat().st_uid
    except OSError:
        theirs, owner = None, 0
    scope = int(_YAMA.read_text()) if _YAMA.exists() else 0
    return explain(pid, Circumstances(read_status(Path("/proc/self")), theirs, owner, scope), act)


def explain(pid: int, facts: Circumstances, act: str = "read") -> AccessDenied:
    reason, remedy = _diagnose(facts)
    return AccessDenied(f"No permission to {act} process {pid}: {reason}.", f"{remedy}.")


def _diagnose(facts: Circumstances) -> tuple[str, str]:
    ours, theirs = facts.ours, facts.theirs
    uid, gid = ours.uids[3], ours.gids[3]
    if uid == 0:
        grant = "Grant CAP_SYS_PTRACE (in a container: --cap-add SYS_PTRACE)"
    else:
        grant = "Use sudo or the ynpd service"

    if facts.yama_scope == 3:
        return (
            "Yama forbids it to everyone (kernel.yama.ptrace_scope is 3)",
            "Lower that setting in /etc/sysctl.d and reboot",
        )
    if theirs is None:
        return "/proc is mounted with hidepid, and we lack CAP_SYS_PTRACE", grant
    if ours.effective & CAP_SYS_PTRACE:
        if facts.owner != uid and not ours.effective & CAP_READ_ANY_FILE:
            return (
                f"its /proc files belong to {user_name(facts.owner)}, "
                "and we lack CAP_DAC_READ_SEARCH",
                "Grant that capability beside CAP_SYS_PTRACE",
            )
    elif others := set(theirs.uids[:3]) - {uid}:
        return f"it runs as {user_name(min(others))}, and we lack CAP_SYS_PTRACE", grant
    elif set(theirs.gids[:3]) != {gid}:
        return "it runs under another group, and we lack CAP_SYS_PTRACE", grant
    elif theirs.permitted & ~ours.effective:
        return "it has capabilities that we do not, and we lack CAP_SYS_PTRACE", grant
    elif facts.owner != uid:
        return "it is not dumpable (PR_SET_DUMPABLE), and we lack CAP_SYS_PTRACE", grant
    elif facts.yama_scope == 2:
        return "Yama requires CAP_SYS_PTRACE (kernel.yama.ptrace_scope is 2)", grant
    elif facts.yama_scope == 1:
        return (
            "without CAP_SYS_PTRACE, Yama admits only its ancestors "
            "(kernel.yama.ptrace_scope is 1)",
            f"{grant}, start it with `ynp record -- COMMAND`, or set that sysctl to 0",
        )
    elif uid == 0:
        # Root owns root's /proc files either way, so they do not tell whether it is dumpable.
        return "it is not dumpable or a security module guards it; we lack CAP_SYS_PTRACE", grant
    return (
        "a security module (SELinux, AppArmor, Landlock) or a user namespace keeps us from it",
        "Look for the denial in the audit log, or run outside the sandbox",
    )


def check_can_stop(
    pid: int, remedy: str = "Detach that tracer, or read without --blocking."
) -> None:
    """Raise AccessDenied if any thread has a tracer: the kernel allows only one."""
    # Threads and tracers may exit meanwhile. One that is gone is in nobody's way.
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if tracer := read_status(task).tracer:
                    raise _traced(pid, tracer, remedy)


def _traced(pid: int, tracer: int, remedy: str) -> AccessDenied:
    with contextlib.suppress(OSError):
        if HEAP_HOLDER.encode() in Path(f"/proc/{tracer}/cmdline").read_bytes().split(b"\0"):
            return AccessDenied(
                f"Cannot stop process {pid}: a memory snapshot of it is being taken.",
                "Try again in a moment.",
            )
    return AccessDenied(f"Cannot stop process {pid}: {_name_tracer(tracer)} is tracing it.", remedy)


def _name_tracer(tid: int) -> str:
    folder = Path(f"/proc/{tid}")
    try:
        return f"process {read_status(folder).process} ({read_stat(folder).name!r})"
    except OSError:
        return f"process {tid}"


def allow_tracer(pid: int) -> None:
    """Let `pid` and its descendants trace the calling process, after an exec too."""
    _prctl(_PR_SET_PTRACER, pid, 0, 0, 0)  # Without Yama this fails, and nothing needs allowing.
