"""Finds where a scan of a copied heap starts: modules, threads, frames and tracked objects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from ynp_attach.cpython.frames import Frames, RawFrame, ThreadStateRef, thread_states
from ynp_attach.cpython.layout import ABSENT
from ynp_attach.cpython.objects import Objects
from ynp_attach.cpython.runtime import Runtime, interpreters
from ynp_attach.cpython.thread_names import ThreadNames
from ynp_attach.errors import BadMemory
from ynp_attach.heap.graph import EdgeKind, NodeKind
from ynp_attach.heap.tracked import Ranges, Torn, tracked_objects
from ynp_attach.process.memory import Memory, read_int

__all__ = ["Holder", "Roots", "Torn", "find_roots"]

Reference = tuple[EdgeKind, str, int]  # with its label, and the object's address

# What only deeper frames hold, or those past the total, seems to be held by native code.
MAX_DEPTH = 1 << 15
MAX_FRAMES = 1 << 17
_ATTACHED = 1


@dataclass(frozen=True, slots=True)
class Holder:
    """Something that keeps objects alive and is none itself."""

    kind: NodeKind
    name: str
    holders: Sequence["Holder"] = ()
    references: Sequence[Reference] = ()


@dataclass(frozen=True, slots=True)
class Roots:
    holders: Sequence[Holder]  # the root; the others are nested in it
    tracked: NDArray[np.uint64]  # what the collector knows of


def find_roots(copy: Ranges, runtime: Runtime, pid: int) -> Roots:
    """Raises Torn if the process was stopped while it changed one of the lists that are read."""
    try:
        found = interpreters(copy, runtime)[::-1]
        if not found:
            raise Torn("it has no interpreter")
        threads = thread_states(copy, runtime, pid)[::-1]
        pthreads = [thread.pthread for thread in threads if thread.tid != pid]
        tracked = tracked_objects(copy, runtime, found, pthreads)
        modules: list[Reference] = []
        tables: list[Reference] = []
        for interpreter in found:
            # An interpreter that is starting or ending has no modules.
            if table := read_int(copy, interpreter + runtime.layout.interp_modules):
                prefix = _prefix(copy, runtime, interpreter)
                modules += _modules(Objects(copy, runtime.layout), table, prefix)
                tables.append((EdgeKind.ROOT, f"{prefix}sys.modules", table))
        stacks = _Stacks(copy, runtime)
        names = {each: ThreadNames(copy, runtime.layout).read(each) for each in found}
        holders = [stacks.thread(each, names[each.interpreter]) for each in threads]
    except BadMemory as error:
        raise Torn(str(error)) from error
    holders.append(Holder(NodeKind.HOLDER, "<interpreter>", references=tables))
    return Roots([Holder(NodeKind.HOLDER, "<root>", holders, modules)], tracked)


def _prefix(memory: Memory, runtime: Runtime, interpreter: int) -> str:
    number = read_int(memory, interpreter + runtime.layout.interp_id)
    return f"<interpreter {number}> " if number else ""


def _modules(objects: Objects, table: int, prefix: str) -> list[Reference]:
    named = {}
    for key, module in objects.items(table):
        with suppress(BadMemory):
            if (name := objects.key_name(key)) and objects.builtin_name(module) != "NoneType":
                named[name] = module
    order = sorted(named, key=lambda name: name != "__main__")
    return [(EdgeKind.ROOT, prefix + name, named[name]) for name in order]


class _Stacks:
    """Makes the holders of threads and their frames."""

    _FRAMES_PER_LOOK = 4096  # since a look may read only so much

    def __init__(self, memory: Memory, runtime: Runtime) -> None:
        self._memory = memory
        self._runtime = runtime
        self._layout = runtime.layout
        self._frames = Frames(memory, runtime.layout)
        self._count = 0

    def thread(self, thread: ThreadStateRef, names: Mapping[int, str]) -> Holder:
        depth = min(MAX_DEPTH, max(MAX_FRAMES - self._count, 1))
        executing = self._executes(thread)
        frames = [
            self._frame(raw, with_stack=level > 0 or not executing)
            for level, raw in enumerate(list(self._frames.walk(thread, depth)))
        ]
        name = _prefix(self._memory, self._runtime, thread.interpreter) + (
            names.get(thread.pthread) or f"Thread {thread.tid or thread.pthread}"
        )
        return Holder(NodeKind.THREAD, name, frames[::-1], _present(self._own(thread)))

    def _own(self, thread: ThreadStateRef) -> Iterator[Reference]:
        layout, address = self._layout, thread.address
        yield EdgeKind.INTERNAL, "thread state", self._word(address, layout.tstate_dict)
        yield EdgeKind.INTERNAL, "context", self._word(address, layout.tstate_context)
        yield EdgeKind.INTERNAL, "exception", self._word(address, layout.tstate_raised)
        # The earlier items of the chain belong to running generators, and the last to the thread.
        item = self._word(address, layout.tstate_handled)
        for _ in range(MAX_DEPTH):
            if not item:
                break
            yield EdgeKind.INTERNAL, "exception", self._word(item, layout.handled_value)
            item = self._word(item, layout.handled_previous)

    def _executes(self, thread: ThreadStateRef) -> bool:
        """Such a thread keeps the top of its value stack in a register; the frame's is stale."""
        layout, memory = self._layout, self._memory
        if layout.tstate_attached != ABSENT:
            return read_int(memory, thread.address + layout.tstate_attached, 4) == _ATTACHED
        if layout.interp_gil == ABSENT:
            gil = self._runtime.address + layout.runtime_gil
        elif not (gil := read_int(memory, thread.interpreter + layout.interp_gil)):
            return False
        return (
            read_int(memory, gil + layout.gil_locked, 4) == 1
            and read_int(memory, gil + layout.gil_last_holder) == thread.address
        )

    def _frame(self, raw: RawFrame, with_stack: bool) -> Holder:
        layout = self._layout
        self._count += 1
        if self._count % self._FRAMES_PER_LOOK == 0:
            self._frames = Frames(self._memory, layout)
        references = [(EdgeKind.VARIABLE, slot.name, at) for slot, at in self._frames.slots(raw)]
        if layout.frame_object == ABSENT:
            frame_object = raw.address
        else:
            frame_object = self._word(raw.address, layout.frame_object)
            if with_stack:
                stack = self._frames.value_stack(raw)
                references += [(EdgeKind.INTERNAL, "value stack", value) for value in stack]
        namespace = self._word(raw.address, layout.frame_namespace)
        fields = {
            "f_locals": namespace if namespace != raw.globals else 0,
            "function": self._word(raw.address, layout.frame_function) & ~1,  # a tag, from 3.14
            "f_code": raw.code,
            "frame": frame_object,
            "generator": raw.generator,
        }
        references += [(EdgeKind.INTERNAL, label, at) for label, at in fields.items()]
        name = f"{raw.name} ({PurePosixPath(raw.file).name}:{raw.line})"
        return Holder(NodeKind.FRAME, name, references=_present(references))

    def _word(self, address: int, offset: int) -> int:
        return 0 if offset == ABSENT else read_int(self._memory, address + offset)


def _present(references: Iterable[Reference]) -> list[Reference]:
    return [reference for reference in references if reference[2]]
