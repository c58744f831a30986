"""Gives names and lines to what the core has only numbered."""

import os
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ynp_attach.core.binding import contents, ffi, lib
from ynp_attach.cpython.layout import LineFormat
from ynp_attach.cpython.lines import LineTable
from ynp_attach.cpython.modules import module_name
from ynp_attach.cpython.objects import decode_text
from ynp_attach.cpython.runtime import Runtime, interpreters
from ynp_attach.cpython.thread_names import ThreadNames
from ynp_attach.errors import BadMemory
from ynp_attach.process.memory import Memory
from ynp_attach.records import FrameKind, Function, Thread

# In the order of enum ynp_marker.
MARKERS = (
    NO_FRAME := Function("<no Python frame>", kind=FrameKind.MARKER),
    UNREADABLE := Function("<unreadable>", kind=FrameKind.MARKER),
    Function("<truncated>", kind=FrameKind.MARKER),
    Function("<between samples>", kind=FrameKind.MARKER),
    Function("<stacks not recorded>", kind=FrameKind.MARKER),
    Function("<garbage collection>", kind=FrameKind.GC),
)
UNSEEN_THREADS = Thread(0, 0, "<Threads too brief to see>")

_NODE = struct.Struct("<iIi")  # struct ynp_node
_THREAD = struct.Struct("<QQIi")  # struct ynp_thread
_NAME_TRIES = 3  # a thread runs a little Python before `threading` lists it
_SETTLING = 0.1  # seconds
_NAME_COST_SHARE = 0.005  # of a core, at most, however fast threads come and go


class FrameNamer:
    """Turns the core's copies of code objects into functions, and its offsets into lines."""

    def __init__(self, memory: Memory, runtime: Runtime) -> None:
        self._memory = memory
        self._layout = runtime.layout
        self._line_format = LineFormat(runtime.layout.code_line_format)
        self._tables: list[tuple[bytes, int]] = []  # line table and first line, by code number
        self._modules: dict[str, tuple[int, str]] = {}  # globals and name, by file

    def functions(self, codes: Any) -> list[Function]:
        found: list[Function] = []
        if not self._tables:
            found += MARKERS
            self._tables += [(b"", 0)] * lib.YNP_MARKERS
        for code, name, file, table in _split(contents(codes)):
            found.append(Function(name, self._module(code.globals, file), file, code.first_line))
            self._tables.append((table, code.first_line))
        return found

    def stacks(self, nodes: Any) -> list[tuple[int, int, int]]:
        decoded: dict[int, LineTable] = {}  # not kept: it is many times the size of the raw table
        stacks = []
        for parent, code, offset in _NODE.iter_unpack(contents(nodes)):
            if code not in decoded:
                decoded[code] = LineTable(self._line_format, *self._tables[code])
            stacks.append((parent, code, decoded[code].line(offset)))
        return stacks

    def _module(self, globals_address: int, file: str) -> str:
        known_globals, known = self._modules.get(file, (0, ""))
        if globals_address == known_globals:
            return known
        name = module_name(self._memory, self._layout, globals_address, file)
        # Many modules share a file such as "<string>", so there it proves nothing.
        if name and (not file.startswith("<") or file.startswith("<frozen ")):
            self._modules[file] = globals_address, name
        return name or known


def _split(data: bytes) -> Iterator[tuple[Any, str, str, bytes]]:
    at = 0

    def take(size: int) -> bytes:
        nonlocal at
        at += size
        return data[at - size : at]

    def text(size: int, kind: int, cut: bool) -> str:
        try:
            return decode_text(kind, take(size)) + "…" * cut
        except BadMemory:
            return UNREADABLE.name

    while at < len(data):
        code = ffi.from_buffer("struct ynp_code *", take(ffi.sizeof("struct ynp_code")))
        name = text(code.name_size, code.name_kind, code.name_cut)
        file = text(code.file_size, code.file_kind, code.file_cut)
        yield code, name, file, take(code.table_size)


@dataclass(slots=True)
class _LiveThread:
    number: int
    pthread: int  # 0 if it has run no Python
    thread: Thread
    named: bool  # for good, so that the kernel's name is not to replace it


class ThreadNamer:
    """Follows the names of the live threads: `threading`'s, or else the kernel's."""

    def __init__(self, memory: Memory, runtime: Runtime, pid: int) -> None:
        self._memory = memory
        self._runtime = runtime
        self._pid = pid
        self._names = ThreadNames(memory, runtime.layout)
        self._live: dict[int, _LiveThread] = {}  # by tid
        self._tries = 0
        self._not_before = 0.0

    def update(self, records: Any, *, refresh: bool) -> dict[int, Thread]:
        """Return the threads that are new or renamed. With `refresh`, look for renames too."""
        changed = {}
        for pthread, birth, number, tid in _THREAD.iter_unpack(contents(records)):
            if not tid:
                changed[number] = UNSEEN_THREADS
                continue
            # `threading` will call it that, if it is ever imported.
            is_main = bool(pthread) and tid == self._pid
            changed[number] = Thread(tid, birth, "MainThread" if is_main else f"Thread {tid}")
            self._live[tid] = _LiveThread(number, pthread, changed[number], is_main)
            self._tries = _NAME_TRIES
        if refresh or (self._tries and time.monotonic() >= self._not_before):
            started = time.thread_time()
            self._tries = max(self._tries - 1, 0)
            with suppress(BadMemory, OSError):
                changed.update(self._renamed(last_try=refresh or not self._tries))
            self._not_before = time.monotonic() + (time.thread_time() - started) / _NAME_COST_SHARE
        return changed

    def pending_in(self) -> float | None:
        """The seconds until another look for names is due, if any thread still lacks one."""
        return max(self._not_before - time.monotonic(), 0) if self._tries else None

    def _renamed(self, *, last_try: bool) -> Iterator[tuple[int, Thread]]:
        names: dict[int, str] = {}
        for interpreter in interpreters(self._memory, self._runtime):
            names |= self._names.read(interpreter)
        # Listed after the names were read: the pthread id of a thread that ended is soon another's.
        tasks = {int(task.name): task for task in Path(f"/proc/{self._pid}/task").iterdir()}
        self._live = {tid: live for tid, live in self._live.items() if tid in tasks}
        settled = (time.clock_gettime(time.CLOCK_BOOTTIME) - _SETTLING) * os.sysconf("SC_CLK_TCK")
        for tid, live in self._live.items():
            name = names.get(live.pthread)
            live.named |= name is not None
            # A new thread has its creator's kernel name until it sets one.
            if last_try and not live.named and live.thread.birth <= settled:
                with suppress(OSError):
                    name = os.fsdecode((tasks[tid] / "comm").read_bytes().removesuffix(b"\n"))
            if name is not None and name != live.thread.name:
                live.thread = replace(live.thread, name=name)
                yield live.number, live.thread
        if all(live.named for live in self._live.values()):
            self._tries = 0
