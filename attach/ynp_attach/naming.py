"""Gives names and lines to what the core has only numbered."""

import os
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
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
MARKERS = NO_FRAME, UNREADABLE, TRUNCATED, UNSAMPLED = tuple(
    Function(name, kind=FrameKind.MARKER)
    for name in ("<no Python frame>", "<unreadable>", "<truncated>", "<between samples>")
)

_NODE = struct.Struct("<iIi")
_NAME_TRIES = 3  # a thread runs a little Python before `threading` lists it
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
        found = []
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


class ThreadNamer:
    """Follows the names of the live threads: `threading`'s, or else the kernel's."""

    def __init__(self, memory: Memory, runtime: Runtime, pid: int) -> None:
        self._memory = memory
        self._runtime = runtime
        self._pid = pid
        self._names = ThreadNames(memory, runtime.layout)
        self._live: dict[int, tuple[int, int, Thread]] = {}  # number, pthread id and record, by tid
        self._tries = 0
        self._not_before = 0.0

    def update(self, records: Any, *, refresh: bool) -> dict[int, Thread]:
        """Return the threads that are new or renamed. With `refresh`, look for renames too."""
        changed = {}
        for record in ffi.from_buffer("struct ynp_thread[]", contents(records)):
            name = os.fsdecode(ffi.string(record.kernel_name))
            if record.pthread and record.tid == self._pid:
                name = "MainThread"  # as `threading` will call it, if it is ever imported
            changed[record.number] = thread = Thread(record.tid, record.birth, name)
            self._live[record.tid] = record.number, record.pthread, thread
            self._tries = _NAME_TRIES
        if refresh or (self._tries and time.monotonic() >= self._not_before):
            started = time.thread_time()
            self._tries = max(self._tries - 1, 0)
            with suppress(BadMemory, OSError):
                changed.update(self._renamed())
            self._not_before = time.monotonic() + (time.thread_time() - started) / _NAME_COST_SHARE
        return changed

    def _renamed(self) -> Iterator[tuple[int, Thread]]:
        names: dict[int, str] = {}
        for interpreter in interpreters(self._memory, self._runtime):
            names |= self._names.read(interpreter)
        # Listed after the names were read: the pthread id of a thread that ended is soon another's.
        tids = set(map(int, os.listdir(f"/proc/{self._pid}/task")))  # noqa: PTH208
        self._live = {tid: known for tid, known in self._live.items() if tid in tids}
        for tid, (number, pthread, thread) in self._live.items():
            if names.get(pthread, thread.name) != thread.name:
                thread = replace(thread, name=names[pthread])
                self._live[tid] = number, pthread, thread
                yield number, thread
        if all(pthread in names for _, pthread, _ in self._live.values() if pthread):
            self._tries = 0
