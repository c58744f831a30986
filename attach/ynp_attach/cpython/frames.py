"""Reads frames and their variables one by one, for what is too rare to need the core."""

import functools
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ynp_attach.cpython.layout import ABSENT, Layout, LineFormat
from ynp_attach.cpython.lines import LineTable
from ynp_attach.cpython.modules import module_name
from ynp_attach.cpython.objects import Objects
from ynp_attach.cpython.runtime import Runtime, interpreters
from ynp_attach.errors import BadMemory
from ynp_attach.process.memory import Memory, read_int
from ynp_attach.process.procfs import namespace_ids
from ynp_attach.records import Frame, Function

MAX_DEPTH = 4096
MAX_SLOTS = 1 << 14  # of variables, and of a value stack

_MAX_THREADS = 1 << 15
_MAX_LINE_TABLE = 1 << 22
_WORD = 8
_CODE_UNIT = 2
_TAG_BITS = 3  # from 3.14, the low bits of a frame's references; all set mark a bare integer
_VARARGS, _VARKEYWORDS = 4, 8  # of co_flags
_TID_IN_PTHREAD = (720, 48, 56)  # glibc, musl 1.2, musl 1.1
_MAX_STATE_SIZE = 4096
_MAX_NESTING = 1 << 20  # bytes of C stack between an interpreter and the one that it called


@dataclass(frozen=True, slots=True)
class ThreadStateRef:
    address: int
    pthread: int  # threading.get_ident()
    tid: int  # the host's, or 0 if no live thread is known to have this state
    interpreter: int


@dataclass(frozen=True, slots=True)
class RawFrame:
    address: int
    code: int
    name: str
    file: str
    first_line: int
    line: int
    globals: int
    generator: int  # the generator or coroutine that embeds the frame, or 0


@dataclass(frozen=True, slots=True)
class Slot:
    """The place of one variable in a frame."""

    name: str
    argument: bool
    in_cell: bool


@dataclass(frozen=True, slots=True)
class _Code:
    name: str
    file: str
    first_line: int
    lines: LineTable
    size: int  # of the bytecode, where the code object embeds it
    first_traceable: int  # in bytes


def thread_states(memory: Memory, runtime: Runtime, pid: int) -> list[ThreadStateRef]:
    """List the states of all interpreters, newest first. Raises BadMemory if a list is broken."""
    layout = runtime.layout
    size = _WORD + max(layout.tstate_next, layout.tstate_pthread, layout.tstate_native_id)
    hosts = host_tids(pid)
    found: dict[int, ThreadStateRef] = {}
    for interpreter in interpreters(memory, runtime):
        address = read_int(memory, interpreter + layout.interp_threads_head)
        while address:
            if address in found or len(found) == _MAX_THREADS:
                raise BadMemory("the list of threads does not end")
            raw = memory.read(address, size)
            pthread = _field(raw, layout.tstate_pthread)
            native_id = _field(raw, layout.tstate_native_id)
            tid = hosts.get(native_id) or _recorded_tid(memory, pthread, hosts)
            # Unless it forked, the state's thread is dead and another has inherited the record.
            if native_id and native_id not in hosts and tid != pid:
                tid = 0
            found[address] = ThreadStateRef(address, pthread, tid, interpreter)
            address = _field(raw, layout.tstate_next)
    states = list(found.values())
    if layout.cframe_frame == ABSENT or len({state.interpreter for state in states}) < 2:
        return states
    return [_as_lent(memory, layout, state, states, pid) for state in states]


def _as_lent(
    memory: Memory, layout: Layout, state: ThreadStateRef, states: list[ThreadStateRef], pid: int
) -> ThreadStateRef:
    """Name the thread that runs a sub-interpreter's state, found as in core/loans.c."""

    def c_frame(of: ThreadStateRef) -> int:
        address = read_int(memory, of.address + layout.tstate_frame)
        return 0 if 0 <= address - of.address < _MAX_STATE_SIZE else address

    if state.interpreter == states[-1].interpreter or not (address := c_frame(state)):
        return state
    above = [each for each in states if each.tid and each.pthread > address]
    runner = min(above, key=lambda each: each.pthread).tid if above else pid
    for outer in reversed(states):
        if outer.tid == runner != state.tid and 0 < c_frame(outer) - address <= _MAX_NESTING:
            return replace(state, pthread=outer.pthread, tid=runner)
    return state


def host_tids(pid: int) -> dict[int, int]:
    """Map the ids that a process knows its threads by to the host's."""

    def own_ids(tid: int) -> list[int]:
        return namespace_ids(Path(f"/proc/{pid}/task/{tid}"))

    found = {}
    with suppress(OSError):
        tids = [int(name) for name in os.listdir(f"/proc/{pid}/task")]  # noqa: PTH208
        if len(own_ids(pid)) < 2:
            return {tid: tid for tid in tids}
        for tid in tids:
            with suppress(OSError):
                found[own_ids(tid)[-1]] = tid
    return found


def _recorded_tid(memory: Memory, pthread: int, host_tids: dict[int, int]) -> int:
    """Before 3.11, and after a fork in early 3.11, only the C library's own record has the id."""
    with suppress(BadMemory):
        for offset in _TID_IN_PTHREAD:
            if tid := host_tids.get(read_int(memory, pthread + offset, 4)):
                return tid
    return 0


class Frames:
    """One short look at a target's frames. Whatever is not as expected raises BadMemory.

    Code objects are read only once, and their addresses get reused: make a new one for each look.
    The stack of a thread that is running may be torn, so read it again before you believe it.
    """

    def __init__(self, memory: Memory, layout: Layout) -> None:
        self.objects = Objects(memory, layout)
        self._memory = memory
        self._layout = layout
        self._codes: dict[int, _Code] = {}
        self._slots: dict[int, list[Slot]] = {}
        self._module = functools.cache(functools.partial(module_name, memory, layout))

    def of_thread(self, thread: ThreadStateRef) -> list[RawFrame]:
        """Return the innermost MAX_DEPTH frames that a traceback would show, innermost first."""
        return list(self.walk(thread))

    def walk(self, thread: ThreadStateRef, depth: int = MAX_DEPTH) -> Iterator[RawFrame]:
        """Like `of_thread`, but read no further than the caller asks."""
        layout = self._layout
        address = read_int(self._memory, thread.address + layout.tstate_frame)
        if layout.cframe_frame != ABSENT:
            address = read_int(self._memory, address + layout.cframe_frame)
        seen: set[int] = set()
        shown = 0
        while address and shown < depth:
            if address in seen or len(seen) > 3 * depth:
                raise BadMemory("the chain of frames does not end")
            seen.add(address)
            head = self._memory.read(address, layout.frame_locals)
            if frame := self._decode(address, head):
                shown += 1
                yield frame
            address = _field(head, layout.frame_previous)

    def of_generator(self, address: int) -> RawFrame | None:
        """Return the frame of a generator or coroutine, unless it has finished. From 3.11."""
        layout = self._layout
        raw = self._memory.read(address, layout.generator_frame + layout.frame_locals)
        if _field(raw, layout.generator_state, 1, signed=True) >= layout.state_first_finished:
            return None
        return self._decode(address + layout.generator_frame, raw[layout.generator_frame :])

    def frame(self, raw: RawFrame) -> Frame:
        """Name a frame as the sampler would. It has no source line."""
        module = self._module(raw.globals, raw.file)
        return Frame(Function(raw.name, module, raw.file, raw.first_line), raw.line)

    def variables(self, raw: RawFrame) -> Iterator[tuple[Slot, int]]:
        """Yield each variable that is bound, with the address of its value."""
        for slot, value in self.slots(raw):
            if content := self._content(slot, value):
                yield slot, content

    def slots(self, raw: RawFrame) -> Iterator[tuple[Slot, int]]:
        """Yield what each slot holds itself: the value, its cell, or 0."""
        slots = self._slots_of(raw.code)
        return zip(slots, self._references(raw, 0, len(slots)), strict=True)

    def local(self, raw: RawFrame, name: str) -> int | None:
        """Return the address of a variable's value, or None if it is unbound or there is none."""
        return next((value for slot, value in self.variables(raw) if slot.name == name), None)

    def value_stack(self, raw: RawFrame) -> list[int]:
        """Return a suspended frame's value stack, top last, with 0 for what is no object.

        From 3.11. A frame that is executing may not have noted its top, and then gives nothing.
        """
        layout = self._layout
        if layout.frame_stack_top != ABSENT:
            top = read_int(self._memory, raw.address + layout.frame_stack_top, 4, signed=True)
        else:
            pointer = read_int(self._memory, raw.address + layout.frame_stack_pointer)
            top = (pointer - raw.address - layout.frame_locals) // _WORD
        return self.stack_room(raw)[: max(top - len(self._slots_of(raw.code)), 0)]

    def stack_room(self, raw: RawFrame) -> list[int]:
        """Return all the room that the value stack has. Above its top are leftovers, long freed."""
        size = read_int(self._memory, raw.code + self._layout.code_stack_size, 4)
        return self._references(raw, len(self._slots_of(raw.code)), min(size, MAX_SLOTS))

    def _content(self, slot: Slot, value: int) -> int | None:
        # An inlined comprehension borrows the slot of a cell for a plain value.
        if value and slot.in_cell and self.objects.builtin_name(value) == "cell":
            return self.objects.cell_content(value)
        return value

    def _references(self, raw: RawFrame, first: int, count: int) -> list[int]:
        start = raw.address + self._layout.frame_locals + first * _WORD
        words = memoryview(self._memory.read(start, count * _WORD)).cast("Q")
        return [0 if word & _TAG_BITS == _TAG_BITS else word & ~_TAG_BITS for word in words]

    def _decode(self, address: int, head: bytes) -> RawFrame | None:
        """Return None for a shim, or a frame that is still being built."""
        layout = self._layout
        owner = _field(head, layout.frame_owner, 1)
        if ABSENT != layout.owner_first_shim <= owner:
            return None
        code_address = _field(head, layout.frame_code) & ~_TAG_BITS
        code = self._code(code_address)
        generator = address - layout.generator_frame if owner == layout.owner_generator else 0
        if layout.frame_instruction == ABSENT:
            offset = _field(head, layout.frame_lasti, 4, signed=True) * layout.frame_lasti_unit
        else:
            offset = self._offset(head, code_address, code.size)
            if offset < code.first_traceable and not generator:
                return None
        line, globals_ = code.lines.line(offset), _field(head, layout.frame_globals)
        return RawFrame(
            address, code_address, code.name, code.file, code.first_line, line, globals_, generator
        )

    def _offset(self, head: bytes, code: int, size: int) -> int:
        layout = self._layout
        instruction = _field(head, layout.frame_instruction)
        offset = instruction - code - layout.code_bytecode
        # A free-threaded build gives each thread after the first its own copy of the bytecode.
        if (copy := _field(head, layout.frame_tlbc_index, 4)) and not 0 <= offset < size:
            copies = read_int(self._memory, code + layout.code_tlbc) + layout.tlbc_entries
            offset = instruction - read_int(self._memory, copies + copy * _WORD)
        if not -_CODE_UNIT <= offset < size:
            raise BadMemory(f"a frame is outside its code at {code:#x}")
        return offset

    def _code(self, address: int) -> _Code:
        if address not in self._codes:
            layout, objects = self._layout, self.objects
            if objects.builtin_name(address) != "code":
                raise BadMemory(f"the object at {address:#x} is no code")
            size = max(layout.code_bytecode, layout.code_line_table + _WORD)
            raw = self._memory.read(address, size)
            first_line = _field(raw, layout.code_first_line, 4, signed=True)
            table = objects.data(_field(raw, layout.code_line_table), _MAX_LINE_TABLE)
            self._codes[address] = _Code(
                name=objects.text(_field(raw, layout.code_name)),
                file=objects.text(_field(raw, layout.code_filename)),
                first_line=first_line,
                lines=LineTable(LineFormat(layout.code_line_format), table, first_line),
                size=_field(raw, layout.object_size) * _CODE_UNIT,
                first_traceable=_field(raw, layout.code_first_traceable, 4) * _CODE_UNIT,
            )
        return self._codes[address]

    def _slots_of(self, code: int) -> list[Slot]:
        if code not in self._slots:
            self._slots[code] = self._read_slots(code)
        return self._slots[code]

    def _read_slots(self, code: int) -> list[Slot]:
        layout, objects = self._layout, self.objects

        def field(offset: int, size: int = _WORD) -> int:
            return read_int(self._memory, code + offset, size)

        def names_at(offset: int) -> list[str]:
            return [objects.text(name) for name in objects.elements(field(offset), MAX_SLOTS)]

        names = names_at(layout.code_local_names)
        count = field(layout.code_arg_count, 4) + field(layout.code_keyword_only_count, 4)
        count += (field(layout.code_flags, 4) & (_VARARGS | _VARKEYWORDS)).bit_count()
        arguments = set(names[:count])
        if layout.code_local_kinds == ABSENT:
            # An argument that is captured moves to its cell, and leaves its first slot empty.
            cells = names_at(layout.code_cell_names) + names_at(layout.code_free_names)
            in_cell = [False] * len(names) + [True] * len(cells)
            names += cells
        else:
            kinds = objects.data(field(layout.code_local_kinds), MAX_SLOTS)
            in_cell = [bool(kind & layout.kinds_in_cell) for kind in kinds]
        return [Slot(n, n in arguments, cell) for n, cell in zip(names, in_cell, strict=False)]


def _field(raw: bytes, offset: int, size: int = _WORD, *, signed: bool = False) -> int:
    """A field that the build lacks reads as 0."""
    if offset == ABSENT:
        return 0
    return int.from_bytes(raw[offset : offset + size], "little", signed=signed)
