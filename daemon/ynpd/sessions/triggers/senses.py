"""What events can ask about a target. Nothing is opened or read until one asks."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack
from typing import Protocol

import psutil

from ynp_attach.process.handle import Process
from ynp_attach.target import Target
from ynpd.sessions.processes import open_process
from ynpd.sessions.triggers.memory_limit import memory_limit_bytes

_MAX_PROC_BYTES = 1 << 16
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class Lookout(Protocol):
    def seen(self) -> frozenset[str]:
        """Which of its functions were on a stack since the last call."""

    def close(self) -> None: ...


MakeLookout = Callable[[Callable[[], Target], Collection[str]], Lookout]


class Senses:
    """For one thread. A reading is this process's, or raises AttachError or OSError."""

    def __init__(self, pid: int, birth: int, make_lookout: MakeLookout) -> None:
        self._pid = pid
        self._birth = birth
        self._make_lookout = make_lookout
        self._handle: Process | None = None
        self._lookout: Lookout | None = None
        self._functions: frozenset[str] = frozenset()
        self._seen: frozenset[str] | None = None
        self._cpu_before: tuple[int, int] | None = None
        self._cores: float | None = None
        self._cores_fresh = False

    def watch_for(self, functions: frozenset[str]) -> None:
        """Name the functions that events still ask about. With none, no stack is sampled."""
        self._functions = functions
        if self._lookout and not functions:
            self._lookout.close()
            self._lookout = None

    def next_look(self) -> None:
        """Until the next call, all events share a reading that covers a stretch of time."""
        self._seen, self._cores_fresh = None, False

    def cpu_cores(self) -> float | None:
        """The CPU that all threads used since the last look. None at the first."""
        if not self._cores_fresh:
            now = self._cpu_ns(), time.monotonic_ns()
            if before := self._cpu_before:
                self._cores = (now[0] - before[0]) / (now[1] - before[1])
            self._cpu_before, self._cores_fresh = now, True
        return self._cores

    def rss_bytes(self) -> int:
        return int(self._process().read("statm", _MAX_PROC_BYTES).split()[1]) * _PAGE_BYTES

    def memory_limit_bytes(self) -> int:
        return memory_limit_bytes(self._process().read("cgroup", _MAX_PROC_BYTES))

    def functions_seen(self) -> frozenset[str]:
        if self._seen is None:
            self._lookout = self._lookout or self._make_lookout(self._target, self._functions)
            self._seen = self._lookout.seen()
        return self._seen

    def close(self) -> None:
        self.watch_for(frozenset())
        if self._handle:
            self._handle.close()

    def _cpu_ns(self) -> int:
        with self._process().folder():
            try:
                times = psutil.Process(self._pid).cpu_times()
            except psutil.Error as error:
                raise ProcessLookupError from error  # which `folder` traces to its cause
        return round((times.user + times.system) * 1e9)

    def _process(self) -> Process:
        self._handle = self._handle or open_process(self._pid, self._birth)
        return self._handle

    def _target(self) -> Target:
        with ExitStack() as on_failure:
            target = on_failure.enter_context(Target(open_process(self._pid, self._birth)))
            target.refresh(0)
            on_failure.pop_all()
        return target
