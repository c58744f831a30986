"""Parses the `stat` and `status` files of a process or thread."""

import os
import pwd
import time
from dataclasses import dataclass
from pathlib import Path

TICK_NS = 1_000_000_000 // os.sysconf("SC_CLK_TCK")

_PF_EXITING = 0x4
_PF_FORKNOEXEC = 0x40
_PF_KTHREAD = 0x200000


@dataclass(frozen=True, slots=True)
class Stat:
    pid: int
    name: str
    parent: int
    group: int
    session: int
    leader: bool  # the thread whose id is the process's
    threads: int
    forked: bool  # and has not called exec since
    exiting: bool  # a zombie too
    kernel_thread: bool
    birth: int  # clock ticks since boot
    placement: tuple[int, ...]  # of code and stack: an exec chooses them anew, a fork keeps them


@dataclass(frozen=True, slots=True)
class Status:
    process: int
    tracer: int  # 0 if there is none
    uids: tuple[int, ...]  # real, effective, saved, file system
    gids: tuple[int, ...]
    groups: tuple[int, ...]
    permitted: int  # capabilities, as a bit set
    effective: int


def read_stat(folder: Path | str) -> Stat:
    # The name is the process's own choice, and may hold spaces and brackets.
    head, _, tail = read_page(f"{folder}/stat").rpartition(b")")
    fields = dict(enumerate(tail.split(), start=3))  # numbered as in proc_pid_stat(5)
    flags = int(fields[9])
    return Stat(
        pid=int(head.partition(b" ")[0]),
        name=os.fsdecode(head.partition(b"(")[2]),
        parent=int(fields[4]),
        group=int(fields[5]),
        session=int(fields[6]),
        leader=int(fields[38]) != -1,  # only a leader has an exit signal
        threads=int(fields[20]),
        forked=bool(flags & _PF_FORKNOEXEC),
        exiting=bool(flags & _PF_EXITING),
        kernel_thread=bool(flags & _PF_KTHREAD),
        birth=int(fields[22]),
        placement=(int(fields[26]), int(fields[27]), int(fields[28])),
    )


def peek(pid: int, birth: int | None = None) -> Stat | None:
    """The facts of the live process with this PID, and this birth if one is given."""
    try:
        stat = read_stat(f"/proc/{pid}")
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None
    alive = stat.leader and (not stat.exiting or stat.threads > 1)
    return stat if alive and birth in (None, stat.birth) else None


def read_page(path: str) -> bytes:
    """The start of a file, for what an idle daemon reads: `open` would cost twice as much."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 4096)
    finally:
        os.close(descriptor)


def boot_id() -> str:
    """Births count from the boot, so they identify a process only together with this."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def read_status(folder: Path) -> Status:
    lines = (line.partition(b":") for line in (folder / "status").read_bytes().split(b"\n"))
    fields = {name: value for name, _, value in lines}
    return Status(
        process=int(fields[b"Tgid"]),
        tracer=int(fields[b"TracerPid"]),
        uids=tuple(map(int, fields[b"Uid"].split())),
        gids=tuple(map(int, fields[b"Gid"].split())),
        groups=tuple(map(int, fields[b"Groups"].split())),
        permitted=int(fields[b"CapPrm"], 16),
        effective=int(fields[b"CapEff"], 16),
    )


def namespace_ids(folder: Path) -> list[int]:
    """A thread's id in our PID namespace, and in each one within that, down to its own."""
    line = (folder / "status").read_bytes().partition(b"\nNSpid:")[2].partition(b"\n")[0]
    return [int(word) for word in line.split()]


def epoch_ns(ticks: int) -> int:
    """Convert clock ticks since boot to nanoseconds since the Unix epoch."""
    return time.time_ns() - time.clock_gettime_ns(time.CLOCK_BOOTTIME) + ticks * TICK_NS


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)
