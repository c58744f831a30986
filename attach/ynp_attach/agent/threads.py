"""Numbers and names the threads that an agent reports."""

import ctypes
import os
import struct
from contextlib import suppress
from dataclasses import replace

from ynp_attach.agent.region import Region, constants
from ynp_attach.agent.text import decode
from ynp_attach.cpython.frames import host_tids
from ynp_attach.cpython.runtime import interpreters
from ynp_attach.cpython.thread_names import ThreadNames
from ynp_attach.errors import BadMemory
from ynp_attach.process.procfs import read_stat
from ynp_attach.records import Thread
from ynp_attach.target import Target

SEVERAL = Thread(0, 0, "<Other threads>")

_TOLD = struct.Struct("<Qi116s")  # struct ynp_thread_name
_REMEMBERED = constants.YNP_THREAD_NAMES
_MAX_LIVE = 1 << 16

# This keeps the GIL. `os.access` lets it go, and beside a busy thread waits 5 ms to get it back:
# seconds, for a batch with a thousand threads that have ended.
_access = ctypes.PyDLL(None).access

_Key = tuple[int, int]  # the tid in the target's namespace, and the pthread


class Threads:
    """In a container, a thread that ended before we looked has lost its id, and is in SEVERAL."""

    def __init__(self, target: Target, region: Region) -> None:
        self._pid, self._memory, self._runtime = target.process.pid, target.memory, target.runtime
        self._names = ThreadNames(target.memory, target.runtime.layout)
        self._region, self._told_read = region, 0
        self._told: dict[_Key, str] = {}  # the names that the agent saw
        self._live: dict[_Key, tuple[int, Thread]] = {}
        # What a thread did last may come in the batch after we saw it gone.
        self._just_ended: dict[_Key, int] = {}
        self._news = {0: SEVERAL}
        self._count = 1
        self._first_hosts = host_tids(self._pid)
        self._births = {tid: self._birth(tid) for tid in self._first_hosts.values()}
        self._same_ids = self._first_hosts.get(self._pid) == self._pid
        self._hosts: dict[int, int] | None = None

    def number(self, own_tid: int, pthread: int) -> int:
        key = own_tid, pthread
        if key in self._just_ended:
            return self._just_ended[key]
        if key not in self._live:
            tid = own_tid if self._same_ids else self._host_tids().get(own_tid, 0)
            if tid <= 0 or len(self._live) >= _MAX_LIVE:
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
        self._read_told()
        self._just_ended = {}
        for key, (number, thread) in list(self._live.items()):
            name = self._told.pop(key, thread.name)
            # Checked after the names were read: the pthread of one that ended is soon another's.
            if self._exists(thread.tid):
                name = names.get(key[1], name)
                self._live[key] = number, replace(thread, name=name)
            else:
                del self._live[key]
                self._just_ended[key] = number
            if name != thread.name:
                self._news[number] = replace(thread, name=name)
        self._told = dict(list(self._told.items())[-_REMEMBERED:])
        news, self._news, self._hosts = self._news, {}, None
        return news

    def _read_told(self) -> None:
        ring, written = self._region.part("thread_names"), self._region.header.thread_names_written
        for at in range(max(self._told_read, written - _REMEMBERED), written):
            pthread, tid, name = _TOLD.unpack_from(ring, at % _REMEMBERED * _TOLD.size)
            if self._region.header.thread_names_written < at + _REMEMBERED:  # not overwritten
                self._told[tid, pthread] = decode(name.partition(b"\0")[0])
        self._told_read = written

    def _host_tids(self) -> dict[int, int]:
        if self._hosts is None:
            self._hosts = self._first_hosts | host_tids(self._pid)
        return self._hosts

    def _exists(self, tid: int) -> bool:
        return not _access(b"/proc/%d/task/%d" % (self._pid, tid), os.F_OK)

    def _birth(self, tid: int) -> int:
        if not self._exists(tid):
            return 0
        try:
            return read_stat(f"/proc/{self._pid}/task/{tid}").birth
        except OSError:
            return 0
