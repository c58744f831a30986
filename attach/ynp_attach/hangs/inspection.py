"""Looks at threads that stand still: whether they are merely idle, and else what holds them up."""

import functools
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from ynp_attach.cpython.frames import Frames, RawFrame, ThreadStateRef, thread_states
from ynp_attach.cpython.layout import ABSENT
from ynp_attach.cpython.thread_names import ThreadNames
from ynp_attach.hangs.idling import CALLS_NEEDED, idle_call, idle_stack
from ynp_attach.hangs.kernel import SystemCall, blocked_in, times_blocked
from ynp_attach.hangs.locks import Awaited, Call, Locks
from ynp_attach.process.memory import read_int
from ynp_attach.process.procfs import read_page
from ynp_attach.process.source import SourceReader
from ynp_attach.records import Frame, FrameKind, Function, ThreadState
from ynp_attach.target import Target

MAX_FRAMES = 128

BUSY_STATES = (ThreadState.RUNNING, ThreadState.NATIVE)
_TRUNCATED = Frame(Function("<truncated>", kind=FrameKind.MARKER), 0)
_CALL_TRIES = 3  # a waiter for the GIL wakes every few milliseconds


class Unsteady(Exception):
    """The thread is not as it was reported, so it may just have moved."""


@dataclass(frozen=True, slots=True)
class Hang:
    tid: int
    state: ThreadState
    stack: tuple[RawFrame, ...]  # innermost first
    awaited: Awaited | None
    times_blocked: int | None  # None for a thread that runs, if only to ask for the GIL


class Inspection:
    """One short look at a target. Its methods raise BadMemory or OSError if that is changing."""

    def __init__(self, target: Target) -> None:
        self._memory, self._runtime, self._pid = target.memory, target.runtime, target.process.pid
        self._layout = target.runtime.layout
        self._frames = Frames(self._memory, self._layout)
        self._locks = Locks(self._memory, self._layout, self._frames)
        self._sources = SourceReader(target.process)
        self._names = functools.cache(ThreadNames(self._memory, self._layout).read)

    def hang(self, tid: int, reported: ThreadState, insist: bool) -> Hang | None:
        """Return None for an idle thread. With `insist`, it is known not to have moved."""
        call = self._call(tid, reported)
        states = self._states.get(tid)
        if not states:
            raise Unsteady
        state = self._state(reported, call, states)
        if state is ThreadState.UNKNOWN and not insist:
            raise Unsteady
        awaited = None
        if call and state is not ThreadState.GIL_WAIT:
            # A wait that keeps the GIL holds up all others, whatever it is for.
            may_idle = not any(map(self._holds_gil, states))
            if may_idle and (state is ThreadState.SLEEP or idle_call(call)):
                return None
            calls = [self._named(frame) for frame in self._stack(tid, CALLS_NEEDED)]
            if not calls:
                raise Unsteady
            operands = self._locks.operands(calls[0].frame)
            awaited = self._locks.awaited(calls, operands, call.futex) if call.futex else None
            names = [each.name for each in calls]
            if may_idle and idle_stack(names, operands.values(), awaited, tid == self._pid):
                return None
        blocked = call and state not in (*BUSY_STATES, ThreadState.GIL_WAIT)
        count = times_blocked(self._pid, tid) if blocked else None
        found = Hang(tid, state, self._stack(tid), awaited, count)
        if not found.stack or not self.lasts(found) or (blocked and call != self._call(tid, state)):
            raise Unsteady
        return found

    def lasts(self, hang: Hang) -> bool:
        """Tell whether a thread is still where it was and, if it was blocked, has not woken."""
        return self._stack(hang.tid) == hang.stack and (
            hang.times_blocked is None or hang.times_blocked == times_blocked(self._pid, hang.tid)
        )

    def owner(self, awaited: Awaited) -> int | None:
        """Return the tid of the owner, if one is recorded and it is alive."""
        pthread = self._locks.owner(awaited)
        return self._tids.get(pthread) if pthread else None

    def name(self, tid: int) -> str:
        for state in self._states.get(tid, ()):
            if name := self._names(state.interpreter).get(state.pthread):
                return name
        if tid == self._pid:
            return "MainThread"
        with suppress(OSError):
            return os.fsdecode(read_page(f"/proc/{self._pid}/task/{tid}/comm").removesuffix(b"\n"))
        return f"Thread {tid}"

    def frames(self, hang: Hang) -> list[Frame]:
        found = [
            replace(self._frames.frame(raw), source=self._sources.line(raw.file, raw.line))
            for raw in hang.stack[:MAX_FRAMES]
        ]
        return found + [_TRUNCATED] * (len(hang.stack) > MAX_FRAMES)

    @functools.cached_property
    def _states(self) -> dict[int, list[ThreadStateRef]]:
        """A thread has one in each interpreter that it has entered."""
        found: dict[int, list[ThreadStateRef]] = {}
        for state in thread_states(self._memory, self._runtime, self._pid):
            if state.tid:
                found.setdefault(state.tid, []).append(state)
        return found

    @functools.cached_property
    def _tids(self) -> dict[int, int]:
        return {states[0].pthread: tid for tid, states in self._states.items()}

    def _stack(self, tid: int, depth: int = MAX_FRAMES + 1) -> tuple[RawFrame, ...]:
        states = self._states.get(tid, ())
        return tuple(islice((raw for each in states for raw in self._frames.walk(each)), depth))

    def _named(self, raw: RawFrame) -> Call:
        module = self._frames.frame(raw).function.module
        return Call(raw, f"{module}.{raw.name.rpartition('.')[2]}")

    def _call(self, tid: int, reported: ThreadState) -> SystemCall | None:
        tries = 1 if reported in BUSY_STATES else _CALL_TRIES
        return next(filter(None, (blocked_in(self._pid, tid) for _ in range(tries))), None)

    def _state(
        self, reported: ThreadState, call: SystemCall | None, states: list[ThreadStateRef]
    ) -> ThreadState:
        """Return UNKNOWN if what the thread does now does not fit the report."""
        if reported is ThreadState.STOPPED:
            return reported
        if call is None:
            fits = reported in (*BUSY_STATES, ThreadState.GIL_WAIT)
        elif any(0 <= call.futex - self._gil(each) < self._layout.gil_size for each in states):
            fits = reported is ThreadState.GIL_WAIT
        else:
            fits = reported not in (*BUSY_STATES, ThreadState.GIL_WAIT)
        return reported if fits else ThreadState.UNKNOWN

    def _gil(self, state: ThreadStateRef) -> int:
        if self._layout.interp_gil == ABSENT:
            return self._runtime.address + self._layout.runtime_gil
        return read_int(self._memory, state.interpreter + self._layout.interp_gil)

    def _holds_gil(self, state: ThreadStateRef) -> bool:
        gil, layout = self._gil(state), self._layout
        holder = read_int(self._memory, gil + layout.gil_last_holder)
        return holder == state.address and read_int(self._memory, gil + layout.gil_locked, 4) == 1
