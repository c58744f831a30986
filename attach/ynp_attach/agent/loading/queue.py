"""Reads and changes the main interpreter's queue of pending calls.

The process is stopped for a change, and each single write leaves a state that CPython itself
could be in, so that the writer may die between any two.
"""

import struct
from collections.abc import Iterator
from typing import Protocol

from ynp_attach.cpython.layout import ABSENT, Layout
from ynp_attach.errors import BadMemory
from ynp_attach.process.memory import Memory, read_int

_CALL = struct.Struct("<QQ")  # the function and its argument
_MAX_THREADS = 1 << 16


class Writer(Protocol):
    def write(self, address: int, data: bytes) -> None: ...


class QueueBusy(Exception):
    """The queue is locked, or has no room."""


class Queue:
    """Whatever does not look like a queue raises BadMemory, before anything is written."""

    def __init__(self, memory: Memory, layout: Layout, runtime: int, interpreter: int) -> None:
        self._memory, self._layout = memory, layout
        self._runtime, self._interpreter = runtime, interpreter
        if layout.interp_ceval == ABSENT:
            self._ceval = runtime + layout.runtime_ceval
        else:
            self._ceval = interpreter + layout.interp_ceval
        self._counted = layout.pending_count != ABSENT

    def validate(self) -> None:
        """This holds at any moment, so the process need not be stopped."""
        layout, slots = self._layout, self._layout.pending_slots
        fits = self._get(layout.pending_first) < slots and self._get(layout.pending_next) < slots
        if self._counted:
            fits &= self._get(layout.pending_count) <= self._get(layout.pending_max) == slots
        else:
            flags = layout.pending_to_do, layout.ceval_breaker
            fits &= max(self._semaphore(), *map(self._get, flags)) <= 1
        if not fits:
            raise BadMemory("not a queue of pending calls")

    def holds(self, ticket: int) -> bool:
        return any(argument == ticket for _, _, argument in self._calls())

    def post(self, writer: Writer, function: int, ticket: int) -> None:
        """Have `function(ticket)` called. Given 0, the function must do nothing."""
        layout = self._layout
        self._check_unlocked()
        calls = self._calls()
        earlier = next((slot for slot, queued, _ in calls if queued == function), None)
        end = self._get(layout.pending_next)
        if earlier is not None:
            self._signal(writer)
            writer.write(self._slot(earlier) + 8, ticket.to_bytes(8, "little"))
        elif self._counted:
            # An entry takes two writes to publish, of the count and the index. A whole ring of
            # them leaves the index as it is, and so takes one.
            if calls or end != self._get(layout.pending_first):
                raise QueueBusy
            ring = b"".join(
                _CALL.pack(function, ticket * (slot == end)).ljust(layout.pending_call_size, b"\0")
                for slot in range(layout.pending_slots)
            )
            self._signal(writer)
            writer.write(self._slot(0), ring)
            self._set(writer, layout.pending_count, layout.pending_slots)
        else:
            if len(calls) >= layout.pending_slots // 2:  # the application may need the rest
                raise QueueBusy
            self._signal(writer)
            writer.write(self._slot(end), _CALL.pack(function, ticket))
            self._set(writer, layout.pending_next, (end + 1) % layout.pending_slots)

    def withdraw(self, writer: Writer, ticket: int) -> None:
        layout = self._layout
        self._check_unlocked()
        calls = self._calls()
        slot = next((slot for slot, _, argument in calls if argument == ticket), None)
        if slot is None:
            return
        writer.write(self._slot(slot) + 8, bytes(8))
        if self._counted:
            if len(calls) == layout.pending_slots and len({call[1:] for call in calls}) == 2:
                self._set(writer, layout.pending_count, 0)
        elif len(calls) == 1:
            self._set(writer, layout.pending_next, slot)
            self._set(writer, layout.pending_to_do, 0)
            # Other threads would go on looking for work that only the main one can clear.
            if not layout.pending_any_thread and not self._has_other_work():
                self._set(writer, layout.ceval_breaker, 0)

    def _calls(self) -> list[tuple[int, int, int]]:
        """The slot, function and argument of each, in order."""
        layout, slots = self._layout, self._layout.pending_slots
        first = self._get(layout.pending_first)
        if self._counted:
            count = min(self._get(layout.pending_count), slots)
        else:
            count = (self._get(layout.pending_next) - first) % slots
        ring = self._memory.read(self._slot(0), slots * layout.pending_call_size)
        calls = []
        for slot in (index % slots for index in range(first, first + count)):
            function, argument = _CALL.unpack_from(ring, slot * layout.pending_call_size)
            calls.append((slot, function, argument))
        return calls

    def _check_unlocked(self) -> None:
        self.validate()
        if self._get(self._layout.pending_mutex, 1) if self._counted else not self._semaphore():
            raise QueueBusy

    def _semaphore(self) -> int:
        """In glibc and musl alike, a sem_t begins with its value. musl flags waiters above it."""
        return read_int(self._memory, self._get(self._layout.pending_lock, 8), 2)

    def _signal(self, writer: Writer) -> None:
        layout = self._layout
        if layout.tstate_breaker == ABSENT:
            self._set(writer, layout.pending_to_do, 1)
            self._set(writer, layout.ceval_breaker, 1)
            return
        for breaker in [state + layout.tstate_breaker for state in self._thread_states()]:
            bits = read_int(self._memory, breaker, 1) | layout.breaker_calls_bit
            writer.write(breaker, bytes([bits]))

    def _thread_states(self) -> Iterator[int]:
        layout = self._layout
        state = read_int(self._memory, self._interpreter + layout.interp_threads_head)
        for _ in range(_MAX_THREADS):
            if not state:
                return
            if read_int(self._memory, state + layout.tstate_interp) != self._interpreter:
                break
            yield state
            state = read_int(self._memory, state + layout.tstate_next)
        raise QueueBusy

    def _has_other_work(self) -> bool:
        layout = self._layout
        return bool(
            self._get(layout.ceval_drop_request)
            or self._get(layout.ceval_async_exc)
            or read_int(self._memory, self._runtime + layout.runtime_signals_pending, 4)
        )

    def _slot(self, index: int) -> int:
        return self._ceval + self._layout.pending_calls + index * self._layout.pending_call_size

    def _get(self, offset: int, size: int = 4) -> int:
        return read_int(self._memory, self._ceval + offset, size)

    def _set(self, writer: Writer, offset: int, value: int) -> None:
        writer.write(self._ceval + offset, value.to_bytes(4, "little"))
