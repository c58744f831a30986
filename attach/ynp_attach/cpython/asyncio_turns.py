"""Tells whether a thread's event loop is in a callback, and whether it is still the same one.

asyncio and uvloop both run each callback in a `contextvars.Context`, and the thread state counts
every entry and exit. So a count that stands still proves one callback. A callback may enter
contexts of its own, and then the loop's turn has to tell.
"""

import struct
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ynp_attach.cpython.asyncio_offsets import WORD
from ynp_attach.cpython.asyncio_registry import Registry
from ynp_attach.cpython.frames import MAX_SLOTS, Frames, RawFrame, ThreadStateRef
from ynp_attach.cpython.layout import Layout
from ynp_attach.cpython.objects import Objects
from ynp_attach.errors import BadMemory
from ynp_attach.process.memory import Memory, read_int
from ynp_attach.records import Frame
from ynp_attach.target import Target

_CONTEXT = struct.Struct("<QQ")  # context and context_ver, which come just before the state's id
_UV_BACKEND_FD, _UV_TIME = 64, 544  # in uv_loop_t, whose layout is part of libuv 1's ABI
_UV_POINTER_WITHIN = 128  # bytes of a uvloop.Loop
_EPOLL_WAITS = ("232", "281", "441")  # epoll_wait, epoll_pwait, epoll_pwait2
_TRIES = 4


@dataclass(frozen=True, slots=True)
class Callback:
    """One sight of a loop's thread in a callback."""

    switches: int  # of context, by the thread so far
    turn: Hashable | None  # equal only within one callback; None if there is no such evidence
    frames: tuple[Frame, ...] = ()  # innermost first; empty if they were not read

    def continues(self, earlier: "Callback") -> bool:
        return self.switches == earlier.switches or (
            self.turn is not None and self.turn == earlier.turn
        )


def context_of(memory: Memory, layout: Layout, thread: ThreadStateRef) -> tuple[int, int]:
    """Return the address of a thread's current context, and how often it has switched."""
    start = thread.address + layout.tstate_id - _CONTEXT.size
    return _CONTEXT.unpack(memory.read(start, _CONTEXT.size))


def steady_stack(frames: Frames, thread: ThreadStateRef) -> list[RawFrame]:
    """Return a thread's frames, innermost first, without any that come and go as we read."""
    earlier: list[RawFrame] = []
    best: list[RawFrame] = []
    for _ in range(_TRIES):
        with suppress(BadMemory):
            later = frames.of_thread(thread)[::-1]
            agreed = []
            for old, new in zip(earlier, later, strict=False):
                if (old.address, old.code) != (new.address, new.code):
                    break
                agreed.append(new)
                if old.line != new.line:
                    break
            if len(agreed) == len(earlier) == len(later):
                return agreed[::-1]
            earlier, best = later, max(best, agreed, key=len)
    return best[::-1]


class LoopThread:
    """A thread that runs an event loop, or did. Whatever is not as expected raises BadMemory."""

    def __init__(self, target: Target, registry: Registry, thread: ThreadStateRef) -> None:
        self.thread = thread
        self.loop = 0
        self.switches = 0  # of context, at the last glance
        self._pid = target.process.pid
        self._memory = target.memory
        self._layout = target.runtime.layout
        self._registry = registry
        self._idle_context = 0  # the thread's own, outside callbacks
        self._uv_loop = 0
        self._turn_slots: list[int] = []  # where `_run_once` last had `end_time` and `i`

    def glance(self) -> Callback | None:
        """Return None if the loop is idle, in one read. The `turn` is no more than a hint."""
        context, switches = self._context()
        self.switches = switches
        if context in (0, self._idle_context):
            return None
        with suppress(BadMemory):
            return Callback(switches, self._pulse())
        return Callback(switches, None)

    def look(self) -> Callback | None:
        """Return the callback with its stack, or None if there is none, or it ended meanwhile."""
        context, switches = self._context()
        self._follow(self._registry.running_loop(self.thread))
        frames = Frames(self._memory, self._layout)
        stack = steady_stack(frames, self.thread) if self.loop else []
        busy = self._uv_busy() if self._uv_loop else self._asyncio_busy(frames, stack)
        turn = self._turn(stack) if busy else None
        if self._context() != (context, switches):
            # A callback that keeps switching contexts must show the same turn twice.
            again = steady_stack(frames, self.thread) if turn else []
            if not turn or turn != self._turn(again):
                return None
            stack = again
        elif self.loop and not stack:
            raise BadMemory("the stack does not hold still")
        elif not busy:
            self._idle_context = context
            return None
        return Callback(switches, turn, tuple(map(frames.frame, stack)))

    def _context(self) -> tuple[int, int]:
        return context_of(self._memory, self._layout, self.thread)

    def _follow(self, loop: int) -> None:
        if loop != self.loop:
            self._idle_context, self._turn_slots = 0, []
        self.loop, self._uv_loop = loop, 0
        # A loop written in Python has no fields in its object. uvloop has a pointer to its
        # uv_loop_t, whose `data` points back.
        type_ = loop and read_int(self._memory, loop + self._layout.object_type)
        if (
            loop
            and read_int(self._memory, type_ + self._layout.type_basic_size) > _UV_POINTER_WITHIN
        ):
            for word in memoryview(self._memory.read(loop, _UV_POINTER_WITHIN)).cast("Q"):
                with suppress(BadMemory):
                    if word and read_int(self._memory, word) == loop:
                        self._uv_loop = word
                        break

    def _uv_busy(self) -> bool:
        """uvloop has no frames of its own, but the kernel knows when it waits for events."""
        try:
            call = Path(f"/proc/{self._pid}/task/{self.thread.tid}/syscall").read_text().split()
        except OSError as error:
            raise BadMemory("the thread is gone") from error
        backend = read_int(self._memory, self._uv_loop + _UV_BACKEND_FD, 4)
        return not (call[0] in _EPOLL_WAITS and int(call[1], 16) == backend)

    def _asyncio_busy(self, frames: Frames, stack: list[RawFrame]) -> bool:
        names = [frame.name.rpartition(".")[2] for frame in stack]
        if "_run_once" not in names:
            return False
        depth = names.index("_run_once")
        frame = stack[depth]
        names_at = read_int(self._memory, frame.code + self._layout.code_local_names)
        slots = [frames.objects.text(name) for name in frames.objects.elements(names_at, MAX_SLOTS)]
        start = frame.address + self._layout.frame_locals
        self._turn_slots = [start + WORD * slots.index(n) for n in ("end_time", "i") if n in slots]
        return "_run" in names[:depth]

    def _pulse(self) -> Hashable | None:
        """Return the time of the loop's turn, for asyncio with the number of the callback in it."""
        if self._uv_loop:
            return read_int(self._memory, self._uv_loop + _UV_TIME)
        if len(self._turn_slots) != 2:
            return None
        objects = Objects(self._memory, self._layout)
        end_time, index = (read_int(self._memory, slot) & ~1 for slot in self._turn_slots)
        return objects.real(end_time), objects.integer(index)

    def _turn(self, stack: list[RawFrame]) -> Hashable | None:
        with suppress(BadMemory):
            if not self._uv_loop:
                return self._pulse()
            # One turn runs many callbacks, but takes at most one step of each task.
            objects = Objects(self._memory, self._layout)
            for frame in reversed(stack):
                if frame.generator and objects.builtin_name(frame.generator) == "coroutine":
                    return self._pulse(), frame.generator, frame.code
        return None
