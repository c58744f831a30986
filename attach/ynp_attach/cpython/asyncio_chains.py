"""Reads a task's name and await chain, and checks that they held still meanwhile."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto

from ynp_attach.cpython.asyncio_offsets import WORD, header_size, task_offsets
from ynp_attach.cpython.asyncio_turns import context_of
from ynp_attach.cpython.frames import MAX_SLOTS, Frames, ThreadStateRef
from ynp_attach.cpython.layout import ABSENT
from ynp_attach.cpython.objects import Objects
from ynp_attach.errors import BadMemory
from ynp_attach.process.memory import Memory, read_int
from ynp_attach.records import Frame, FrameKind, Function
from ynp_attach.target import Target

MAX_CHAIN = 512
TRUNCATED = Frame(Function("<truncated>", kind=FrameKind.MARKER), 0)

_ROUNDS = 3
_MAX_NAME = 200
_MAX_PLACES = 1 << 14
_MAX_BASES = 64
_TYPE_BASE = 240  # tp_base, past the object's header
_TAG_BITS = 3
_RESUME_AFTER_YIELD_FROM = 2  # and 3 after an await
_WORD_AT = struct.Struct("<Q").unpack_from
_INT_AT = struct.Struct("<i").unpack_from
_BYTE_AT = struct.Struct("<b").unpack_from

# The address and content of some memory that a chain was read from.
Span = tuple[int, bytes]


class _Kind(Enum):
    COROUTINE = auto()  # which yields only to await
    GENERATOR = auto()
    WRAPPER = auto()  # whose first field is what it drives
    FUTURE = auto()


_KINDS = {
    "coroutine": _Kind.COROUTINE,
    "async_generator": _Kind.COROUTINE,  # at a `yield`, nothing would be waiting for it
    "generator": _Kind.GENERATOR,
    "async_generator_asend": _Kind.WRAPPER,
    "async_generator_athrow": _Kind.WRAPPER,
    "anext_awaitable": _Kind.WRAPPER,
    "coroutine_wrapper": _Kind.WRAPPER,
    "_asyncio.FutureIter": _Kind.FUTURE,
}


@dataclass(frozen=True, slots=True)
class TaskHead:
    name: str
    loop: int
    coroutine: int
    waiter: int  # the future that it waits for, or 0
    span: Span | None  # None for a task written in Python, whose fields are scattered


@dataclass(frozen=True, slots=True)
class Chain:
    head: TaskHead
    executing: bool  # so its frames are on a thread, and not here
    frames: tuple[Frame, ...]  # outermost first
    generators: tuple[int, ...]  # those of the frames that have one
    spans: tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class _Pinned:
    """Memory in which one object stays as it was copied."""

    memory: Memory
    address: int
    copy: bytes

    def read(self, address: int, size: int) -> bytes:
        if address == self.address and size <= len(self.copy):
            return self.copy[:size]
        return self.memory.read(address, size)


class Chains:
    """Call `begin` before each look. What is torn or not as expected raises BadMemory."""

    def __init__(self, target: Target) -> None:
        self._memory = target.memory
        self._layout = target.runtime.layout
        self._offsets = task_offsets(target)
        self._header = header_size(target.runtime)
        self._places: dict[tuple[bytes, int], Frame] = {}  # by code and instruction
        self.begin(set())

    def begin(self, task_types: set[int]) -> None:
        """Forget what was known by address alone, since addresses get reused."""
        self._task_types = task_types
        self._native: dict[int, bool] = {}
        self._type_names: dict[int, str] = {}
        self._codes: dict[int, bytes] = {}
        if len(self._places) > _MAX_PLACES:
            self._places.clear()

    def head(self, task: int) -> TaskHead | None:
        """Return None for a task that is done."""
        objects = Objects(self._memory, self._layout)
        if not self.is_native(task):
            return self._python_head(objects, task)
        offsets, start = self._offsets, task + self._header
        raw = self._memory.read(start, offsets.name + WORD)
        loop, coroutine, waiter, name = (
            _WORD_AT(raw, at)[0]
            for at in (offsets.loop, offsets.coroutine, offsets.waiter, offsets.name)
        )
        if _INT_AT(raw, offsets.state)[0] or not coroutine:
            return None
        # From 3.12 a default name stays a number until it is asked for.
        if self._type_name(name) == "int":
            text = f"Task-{objects.integer(name)}"
        else:
            text = objects.text(name, _MAX_NAME)
        return TaskHead(text, loop, coroutine, waiter, (start, raw))

    def chain(self, task: int, loops: Mapping[int, ThreadStateRef]) -> Chain | None:
        """Return None for a task that is done. `loops` are the running ones, by address."""
        if (head := self.head(task)) is None:
            return None
        thread = loops.get(head.loop)
        before = thread and context_of(self._memory, self._layout, thread)
        chain = self._follow(head)
        outward = chain.spans[::-1]
        if self._same(outward):
            # Each step of a task switches contexts. If the loop did go on, one match proves little:
            # the next coroutine that is awaited gets the address of the last.
            quiet = thread and before == context_of(self._memory, self._layout, thread)
            if quiet or self._same((chain.spans[1:] + outward[1:]) * _ROUNDS):
                return chain
        raise BadMemory(f"the task at {task:#x} moved on")

    def still(self, chain: Chain) -> bool:
        """Tell whether a suspended task is just as it was."""
        with suppress(BadMemory):
            return bool(chain.head.span) and not chain.executing and self._same(chain.spans)
        return False

    def is_native(self, task: int) -> bool:
        """Tell whether an object is an `_asyncio.Task`."""
        type_ = base = read_int(self._memory, task + self._layout.object_type)
        if type_ not in self._native:
            for _ in range(_MAX_BASES):
                if not base or base in self._task_types:
                    break
                base = read_int(self._memory, base + self._header + _TYPE_BASE)
            self._native[type_] = base in self._task_types
        return self._native[type_]

    def _python_head(self, objects: Objects, task: int) -> TaskHead | None:
        fields = {objects.key_name(key): value for key, value in objects.attributes(task)}
        if not fields.keys() >= {"_name", "_loop", "_coro"}:
            return None
        if "_state" in fields and objects.text(fields["_state"]) != "PENDING":
            return None
        waiter = fields.get("_fut_waiter", 0)
        if waiter and self._type_name(waiter) == "NoneType":
            waiter = 0
        name = objects.text(fields["_name"], _MAX_NAME)
        return TaskHead(name, fields["_loop"], fields["_coro"], waiter, None)

    def _same(self, spans: tuple[Span, ...]) -> bool:
        read = self._memory.read
        return all(read(address, len(content)) == content for address, content in spans)

    def _follow(self, head: TaskHead) -> Chain:
        layout, offsets = self._layout, self._offsets
        frames: list[Frame] = []
        generators: list[int] = []
        spans = [head.span] if head.span else []
        address = head.coroutine
        while address:
            name = self._type_name(address)
            kind = _KINDS.get(name)
            if kind is _Kind.FUTURE:
                break
            if len(spans) > MAX_CHAIN:
                frames.append(TRUNCATED)
                break
            if kind is None:  # such as a coroutine compiled by Cython
                frames.append(Frame(Function(f"<{name}>", kind=FrameKind.MARKER), 0))
                break
            if kind is _Kind.WRAPPER:
                raw = self._memory.read(address + layout.object_type, 2 * WORD)
                spans.append((address + layout.object_type, raw))
                address = _WORD_AT(raw, WORD)[0]
                continue
            raw = self._memory.read(address, layout.generator_frame + layout.frame_locals)
            state = _BYTE_AT(raw, layout.generator_state)[0]
            if state == offsets.executing or state >= layout.state_first_finished:
                if frames:
                    raise BadMemory("a suspended coroutine awaits one that is not")
                return Chain(head, True, (), (), ())
            raw += self._memory.read(address + len(raw), self._slot_bytes(address, raw))
            frames.append(self._place(address, raw))
            generators.append(address)
            spans.append((address + layout.object_type, raw[layout.object_type :]))
            if not self._delegates(kind, state, raw):
                break
            address = _WORD_AT(raw, len(raw) - offsets.awaited_depth * WORD)[0] & ~_TAG_BITS
        return Chain(head, False, tuple(frames), tuple(generators), tuple(spans))

    def _slot_bytes(self, generator: int, raw: bytes) -> int:
        """Return the size of a frame's variables and value stack."""
        layout = self._layout
        if layout.frame_stack_top != ABSENT:
            size = _INT_AT(raw, layout.generator_frame + layout.frame_stack_top)[0] * WORD
        else:
            top = _WORD_AT(raw, layout.generator_frame + layout.frame_stack_pointer)[0]
            size = top - generator - len(raw)
        if not 0 <= size <= MAX_SLOTS * WORD:
            raise BadMemory(f"the coroutine at {generator:#x} has no top to its stack")
        return int(size)

    def _delegates(self, kind: _Kind, state: int, raw: bytes) -> bool:
        layout, offsets = self._layout, self._offsets
        if offsets.delegating or state == offsets.created:
            return state in offsets.delegating
        if kind is _Kind.COROUTINE:
            return True
        instruction = _WORD_AT(raw, layout.generator_frame + layout.frame_instruction)[0]
        return read_int(self._memory, instruction + 3, 1) >= _RESUME_AFTER_YIELD_FROM

    def _type_name(self, address: int) -> str:
        type_ = read_int(self._memory, address + self._layout.object_type)
        if type_ not in self._type_names:
            pinned = _Pinned(self._memory, address + self._layout.object_type, _word(type_))
            self._type_names[type_] = Objects(pinned, self._layout).type_name(address)
        return self._type_names[type_]

    def _place(self, generator: int, raw: bytes) -> Frame:
        layout = self._layout
        code = _WORD_AT(raw, layout.generator_frame + layout.frame_code)[0] & ~_TAG_BITS
        if code not in self._codes:
            # From the argument counts to the line table, a code object never changes.
            size = layout.code_line_table + WORD - layout.code_arg_count
            self._codes[code] = self._memory.read(code + layout.code_arg_count, size)
        key = self._codes[code], _WORD_AT(raw, layout.generator_frame + layout.frame_instruction)[0]
        if key not in self._places:
            frames = Frames(_Pinned(self._memory, generator, raw), layout)
            if (frame := frames.of_generator(generator)) is None:
                raise BadMemory(f"the coroutine at {generator:#x} has no frame")
            self._places[key] = frames.frame(frame)
        return self._places[key]


def _word(value: int) -> bytes:
    return value.to_bytes(WORD, "little")
