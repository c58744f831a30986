"""Numbers and names the threads that an agent reports."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ynp_attach.cpython.frames import host_tids
from ynp_attach.cpython.runtime import interpreters
from ynp_attach.cpython.thread_names import ThreadNames
from ynp_attach.errors import BadMemory
from ynp_attach.records import Thread
from ynp_attach.target import Target

SEVERAL = Thread(0, 0, "<Other threads>")

_START_TIME = 19  # in /proc/PID/stat, counted after the name


class Threads:
    """A thread that ended before we looked has lost its name, and in a container its id too."""

    def __init__(self, target: Target) -> None:
        self._pid, self._memory, self._runtime = target.process.pid, target.memory, target.runtime
        self._names = ThreadNames(target.memory, target.runtime.layout)
        self._live: dict[tuple[int, int], tuple[int, Thread]] = {}  # by own tid and pthread
        self._news = {0: SEVERAL}
        self._count = 1
        self._first_hosts = host_tids(self._pid)
        self._births = {tid: self._birth(tid) for tid in self._first_hosts.values()}
        self._same_ids = self._first_hosts.get(self._pid) == self._pid
        self._hosts: dict[int, int] | None = None

    def number(self, own_tid: int, pthread: int) -> int:
        key = own_tid, pthread
        if key not in self._live:
            tid = own_tid if self._same_ids else self._host_tids().get(own_tid, 0)
            if tid <= 0:
                return 0
            birth = self._birth(tid) or self._births.get(tid, 0)
            thread = Thread(tid, birth, "MainThread" if tid == self._pid else f"Thread {tid}")
            self._live[key] = self._count, thread
            self._news[self._count] = thread
            self._count += 1
        return self._live[key][0]

    def take_news(self) -> dict[int, Thread]:
        """Return the threads that are new or renamed."""
        names: dict[int, str] = {}
        with suppress(BadMemory, IndexError):
            names = self._names.read(interpreters(self._memory, self._runtime)[-1])
        for key, (number, thread) in list(self._live.items()):
            # Checked after the names were read: the pthread of one that ended is soon another's.
            if not os.access(f"/proc/{self._pid}/task/{thread.tid}", os.F_OK):
                del self._live[key]
            elif (name := names.get(key[1], thread.name)) != thread.name:
                self._live[key] = number, replace(thread, name=name)
                self._news[number] = self._live[key][1]
        news, self._news, self._hosts = self._news, {}, None
        return news

    def _host_tids(self) -> dict[int, int]:
        if self._hosts is None:
            self._hosts = self._first_hosts | host_tids(self._pid)
        return self._hosts

    def _birth(self, tid: int) -> int:
        try:
            stat = Path(f"/proc/{self._pid}/task/{tid}/stat").read_bytes()
        except OSError:
            return 0
        return int(stat.rpartition(b")")[2].split()[_START_TIME])
