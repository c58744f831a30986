"""Holds on to one process, so that a reused PID never gives another's data."""

import contextlib
import ctypes
import errno
import os
import select
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from ynp_attach.errors import AttachError, NoSuchProcess, NotPython
from ynp_attach.process.access import denial
from ynp_attach.process.memory import ProcessMemory
from ynp_attach.process.procfs import Stat, Status, read_stat, read_status

_SYS_PIDFD_OPEN = 434
_MAX_PID = 1 << 22
_LIST_THEM = "`ynp ps` lists the Python processes."

# Portable builds of Python are compiled against old kernel headers, and lack os.pidfd_open.
_syscall = ctypes.CDLL(None, use_errno=True).syscall
_syscall.argtypes = [ctypes.c_long] * 3


class Process:
    """A pidfd, and the /proc files of the process behind it."""

    def __init__(self, pid: int, pidfd: int) -> None:
        self.pid = pid
        self.pidfd = pidfd

    @classmethod
    def open(cls, pid: int) -> Self:
        if not 0 < pid <= _MAX_PID:
            raise _not_opened(pid, errno.ESRCH)
        if os.path.realpath("/proc/self") != f"/proc/{os.getpid()}":
            raise AttachError(
                "/proc is missing, or shows another PID namespace than ours.",
                "Mount a /proc of our own, as `unshare --mount-proc` does.",
            )
        pidfd = _syscall(_SYS_PIDFD_OPEN, pid, 0)
        if pidfd < 0:
            raise _not_opened(pid, ctypes.get_errno())
        return cls(pid, pidfd)

    def wait(self, timeout: float | None) -> bool:
        """Wait up to `timeout` seconds for the process to exit, and tell whether it has."""
        if self.pidfd < 0:
            raise ValueError("the process handle is closed")
        poll = select.poll()
        poll.register(self.pidfd, select.POLLIN)
        return bool(poll.poll(None if timeout is None else max(timeout, 0) * 1000))

    def alive(self) -> bool:
        return not self.wait(0)

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        """Give the /proc folder. What was read in it is this process's if the block ends well."""
        try:
            yield self._live_task()
        except (FileNotFoundError, ProcessLookupError, PermissionError) as error:
            raise self._unreadable() from error
        if not self.alive():
            raise self._exited()

    def stat(self) -> Stat:
        """Return the leader's facts, or another thread's once the leader has exited."""
        with self.folder() as folder:
            return read_stat(folder)

    def status(self) -> Status:
        with self.folder() as folder:
            return read_status(folder)

    def read(self, name: str, limit: int) -> bytes:
        with self.folder() as folder, (folder / name).open("rb") as file:
            return file.read(limit)

    def open_memory(self) -> ProcessMemory:
        with contextlib.ExitStack() as unless_ours:
            with self.folder() as folder:
                memory = ProcessMemory(os.open(folder / "mem", os.O_RDONLY))
                unless_ours.callback(memory.close)
            unless_ours.pop_all()
        return memory

    def close(self) -> None:
        pidfd, self.pidfd = self.pidfd, -1
        if pidfd >= 0:
            os.close(pidfd)

    def _live_task(self) -> Path:
        """The leader may exit before the other threads, and then its files show no memory."""
        leader = Path(f"/proc/{self.pid}")
        stat = read_stat(leader)
        if stat.kernel_thread:
            raise NotPython(f"Process {self.pid} is a kernel thread, not Python.", _LIST_THEM)
        if not stat.exiting:
            return leader
        # The leader again, last: a thread that calls exec takes over its id.
        for task in [*(leader / "task").iterdir(), leader]:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if not read_stat(task).exiting:
                    return task
        raise self._exited()

    def _unreadable(self) -> AttachError:
        """An exiting process's files vanish or turn root's, which looks like a denial."""
        error = denial(self.pid)
        with contextlib.suppress(OSError):
            self._live_task()
        return error if self.alive() else self._exited()

    def _exited(self) -> NoSuchProcess:
        return NoSuchProcess(f"Process {self.pid} has exited.", _LIST_THEM)


def _not_opened(pid: int, code: int) -> AttachError:
    if code not in (errno.ESRCH, errno.EINVAL, errno.ENOENT):
        return AttachError(
            f"Cannot open process {pid}: {os.strerror(code)}.",
            "pidfd_open needs Linux 5.3, a seccomp policy that allows it, and a free descriptor.",
        )
    with contextlib.suppress(OSError):
        owner = read_status(Path(f"/proc/{pid}")).process
        if owner != pid:
            return NoSuchProcess(f"{pid} is a thread of process {owner}.", f"Use PID {owner}.")
    return NoSuchProcess(f"No such process: {pid}.", _LIST_THEM)
