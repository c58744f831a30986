"""Finds the Python object that a blocked thread waits for, and who owns it.

A frame that is executing does not say where its value stack ends, so whatever is found there is
only a candidate. It counts once the thread's futex is shown to be that very lock's.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from ynp_attach.cpython.frames import Frames, RawFrame
from ynp_attach.cpython.layout import Layout
from ynp_attach.errors import BadMemory
from ynp_attach.process.memory import Memory, read_int

_WORD = 8
_MAX_CANDIDATES = 64
_LOCK_TYPES = {"_thread.lock": "Lock", "_thread.RLock": "RLock"}
_JOINS = ("threading.join", "threading._wait_for_tstate_lock")
# Their classes wait in a Condition that is no concern of the program's.
_BUILT_ON_CONDITIONS = ("threading.", "queue.", "concurrent.futures._base.")


@dataclass(frozen=True, slots=True)
class Call:
    frame: RawFrame
    name: str  # the module and the plain name, as a method has no other before 3.11


@dataclass(frozen=True, slots=True)
class Awaited:
    address: int
    type: str
    is_mutex: bool = False  # as opposed to something that waits to be signalled
    joined: int = 0  # the pthread id of the thread that is being joined


class Locks:
    """One short look, like the `Frames` that it is given."""

    def __init__(self, memory: Memory, layout: Layout, frames: Frames) -> None:
        self._memory = memory
        self._layout = layout
        self._frames = frames
        self._objects = frames.objects

    def operands(self, frame: RawFrame) -> dict[int, str]:
        """Return what a frame may be calling a method of, with type names, live slots first."""
        found = {}
        for address in filter(None, self._frames.stack_room(frame)[:_MAX_CANDIDATES]):
            with suppress(BadMemory):
                receiver = self._receiver(address)
                found[receiver] = self._objects.type_name(receiver)
        return found

    def awaited(
        self, calls: Sequence[Call], operands: dict[int, str], futex: int
    ) -> Awaited | None:
        """`calls` are the innermost ones, and `operands` those of the first."""
        frame = calls[0].frame
        if calls[0].name in _JOINS:
            thread = self._frames.local(frame, "self")
            ident = thread and self._objects.attribute(thread, "_ident")
            if not thread or not ident:
                return None
            return Awaited(thread, "Thread", joined=self._objects.integer(ident))
        for address, name in operands.items():
            if name in _LOCK_TYPES and self._waits_for(address, futex):
                if (
                    calls[0].name == "threading.wait"
                    and self._frames.local(frame, "waiter") == address
                ):
                    return self._signaller(calls)
                return Awaited(address, _LOCK_TYPES[name], is_mutex=True)
        return None

    def owner(self, awaited: Awaited) -> int:
        """Return the pthread id of the owner, or 0 if none is recorded."""
        if awaited.is_mutex and awaited.type == "RLock":
            return read_int(self._memory, self._body(awaited.address) + _WORD)
        return awaited.joined

    def _receiver(self, address: int) -> int:
        """Look through `lock.acquire` and `iter(jobs.get, None)`."""
        if self._objects.builtin_name(address) == "callable_iterator":
            address = read_int(self._memory, self._body(address))
        if self._objects.builtin_name(address) in ("builtin_function_or_method", "builtin_method"):
            return read_int(self._memory, address + self._layout.builtin_self)
        return address

    def _body(self, address: int) -> int:
        """These types are in no header. A lock starts with its mutex, or a pointer to that.

        In an RLock the owner is the next word. A callable_iterator starts with the callable.
        """
        return address + self._layout.object_size

    def _waits_for(self, lock: int, futex: int) -> bool:
        body = self._body(lock)
        with suppress(BadMemory):
            pointer = read_int(self._memory, body)
            # A semaphore is its own futex. The waiter for a PyMutex has a semaphore to itself,
            # which follows the mutex's address in parking_lot.c's `struct wait_entry`.
            return pointer == futex or read_int(self._memory, futex - _WORD) == body
        return False

    def _signaller(self, calls: Sequence[Call]) -> Awaited | None:
        """Each waiter of a Condition has a lock to itself. They share it, or what uses it."""
        shared = self._frames.local(calls[0].frame, "self")
        for call in calls[1:]:
            if not call.name.startswith(_BUILT_ON_CONDITIONS) or call.name == "threading.run":
                break
            if call.name != "threading.wait_for":
                shared = self._frames.local(call.frame, "self")
                break
        return Awaited(shared, self._objects.type_name(shared)) if shared else None
