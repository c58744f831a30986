"""Reads the variables of the frames that a dump shows.

The target runs on meanwhile, and may free a value and put another at its address between any two
of our reads. So all is read before the dump's stacks are taken and again after, and a value is
given only if its frame, its slot and its spelling were the same each time. A loop comes back to the
same addresses, so whatever a running thread could have touched is read many times more.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from ynp_attach.cpython.frames import (
    MAX_DEPTH,
    Frames,
    RawFrame,
    Slot,
    ThreadStateRef,
    host_tids,
    thread_states,
)
from ynp_attach.cpython.objects import Objects
from ynp_attach.cpython.values import is_container, spell
from ynp_attach.errors import BadMemory
from ynp_attach.hangs.kernel import current_wait
from ynp_attach.records import Frame, FrameKind, ThreadStack, Variable
from ynp_attach.target import Target

MAX_PER_FRAME = 100
MAX_CHARACTERS = 1 << 18  # in one dump

CHANGED = "<changed while being read>"
UNREADABLE = "<unreadable>"
FRAME_CHANGED = Variable("<locals>", "<frame changed while being read>")
LEFT_OUT = Variable("<locals>", "<left out: too many to show>")

_WALKS = 8  # of a stack that does not hold still
# To be wrong, a reading must find a slot in use and then its object replaced. One excludes the
# other, so both happen in at most a quarter of independent readings.
_MORE_READINGS = 8
_VARIABLE_COST = 16  # characters, beyond its name and value

_Stacks = dict[int, list[RawFrame]]  # by tid, innermost first


@dataclass(frozen=True, slots=True)
class _Value:
    address: int
    text: str | None  # None for what is no sound object
    shared: bool  # another thread than the frame's can change it


@dataclass(slots=True)
class _Contents:
    values: dict[Slot, _Value | None]  # None for one that has changed
    whole: bool


class Variables:
    """Make it just before the stacks are taken, and call `add_to` just after."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._waits = self._current_waits()
        frames = self._look()
        self._stacks = self._walk_all(frames)
        self._contents: dict[int, _Contents] = {}  # by the frame's address, unless it changed
        room = MAX_CHARACTERS
        # Level by level, so that one deep stack does not use up the room of the others.
        for depth in range(max(map(len, self._stacks.values()), default=0)):
            for raw in (stack[depth] for stack in self._stacks.values() if depth < len(stack)):
                with suppress(BadMemory):
                    found = self._read(frames, raw) if room > 0 else _Contents({}, whole=False)
                    self._contents[raw.address] = found
                    room -= _size(found)

    def add_to(self, threads: Iterable[ThreadStack]) -> list[ThreadStack]:
        self._read_again(ran=set(self._stacks))
        waits = self._current_waits()
        ran = {tid for tid, wait in waits.items() if wait is None or wait != self._waits.get(tid)}
        ran |= (self._waits.keys() | self._stacks.keys()) - waits.keys()
        for _ in range(_MORE_READINGS if ran else 0):
            self._read_again(ran)
        # While anything runs, what is no object is far likelier freed than damaged.
        unsound = CHANGED if ran else UNREADABLE
        variables = {at: _variables(each, unsound) for at, each in self._contents.items()}
        return [
            _with_variables(thread, self._stacks.get(thread.tid, []), variables)
            for thread in threads
        ]

    def _read_again(self, ran: set[int]) -> None:
        """Strike out what has changed. Of the threads that did not run, read what they share."""
        frames = self._look()
        held: dict[int, _Value] = {}
        for tid, stack in self._stacks.items():
            for raw in stack:
                try:
                    self._compare(frames, raw, None if tid in ran else held)
                except BadMemory:
                    del self._contents[raw.address]
        later = self._walk_all(frames, ran)  # last, since a frame that has returned looks alive
        for tid in self._stacks.keys() & ran:
            stack = self._stacks[tid]
            lasting = _lasting(stack, later.get(tid, []))
            for raw in stack[: len(stack) - lasting]:
                self._contents.pop(raw.address, None)

    def _compare(self, frames: Frames, raw: RawFrame, held: dict[int, _Value] | None) -> None:
        """A thread that did not run keeps its values alive, so `held` has each once, by address."""
        if raw.address not in self._contents:
            return
        only_shared = held is not None
        contents = self._contents[raw.address]
        values = contents.values
        due = {slot for slot, old in values.items() if old and (old.shared or not only_shared)}
        if not due and (only_shared or not contents.whole):
            return
        bound, objects = dict(islice(frames.variables(raw), MAX_PER_FRAME)), self._objects()
        values |= dict.fromkeys(slot for slot in bound if slot not in values)
        for slot in due:
            known = {} if held is None or slot.in_cell else held
            if (address := bound.get(slot, 0)) not in known:
                known[address] = _value(objects, slot, address)
            if values[slot] != known[address]:
                values[slot] = None

    def _read(self, frames: Frames, raw: RawFrame) -> _Contents:
        bound, objects = list(frames.variables(raw)), self._objects()
        return _Contents(
            {slot: _value(objects, slot, at) for slot, at in bound[:MAX_PER_FRAME]},
            whole=len(bound) <= MAX_PER_FRAME,
        )

    def _current_waits(self) -> dict[int, int | None]:
        pid = self._target.process.pid
        return {tid: current_wait(pid, tid) for tid in host_tids(pid).values()}

    def _look(self) -> Frames:
        return Frames(self._target.memory, self._target.runtime.layout)

    def _objects(self) -> Objects:
        """With a ration of its own, which the walks do not miss."""
        return Objects(self._target.memory, self._target.runtime.layout)

    def _walk_all(self, frames: Frames, only: set[int] | None = None) -> _Stacks:
        target = self._target
        stacks: _Stacks = {}
        for _ in range(_WALKS):
            with suppress(BadMemory):
                for state in thread_states(target.memory, target.runtime, target.process.pid):
                    if state.tid and (only is None or state.tid in only):
                        stacks.setdefault(state.tid, []).extend(_walk(frames, state))
                break
        return stacks


def _walk(frames: Frames, state: ThreadStateRef) -> list[RawFrame]:
    """A torn walk may end early, at a frame that has just been left. So take the commonest end."""
    walks: list[list[RawFrame]] = []
    for _ in range(_WALKS):
        with suppress(BadMemory):
            walks.append(frames.of_thread(state))
            if walks[-2:-1] == walks[-1:]:
                return walks[-1]
    roots = [walk[-1].address for walk in walks if walk]
    return max(filter(None, walks), key=lambda walk: roots.count(walk[-1].address), default=[])


def _lasting(before: Sequence[RawFrame], after: Sequence[RawFrame]) -> int:
    """Count the calls, from the root, that two walks of a stack have in common."""
    for count, (first, last) in enumerate(zip(before[::-1], after[::-1], strict=False)):
        if (first.address, first.code) != (last.address, last.code):
            return count
        if first.line != last.line:  # so what it called has returned
            return count + 1
    return min(len(before), len(after))


def _value(objects: Objects, slot: Slot, address: int) -> _Value:
    try:
        shared = slot.in_cell or is_container(objects, address)
        return _Value(address, spell(objects, address), shared)
    except BadMemory:
        return _Value(address, None, shared=False)


def _size(contents: _Contents) -> int:
    return sum(
        len(slot.name) + len(value.text or "") + _VARIABLE_COST
        for slot, value in contents.values.items()
        if value
    )


def _variables(contents: _Contents, unsound: str) -> tuple[Variable, ...]:
    found = [
        Variable(slot.name, (value.text or unsound) if value else CHANGED, slot.argument)
        for slot, value in contents.values.items()
    ]
    found.sort(key=lambda variable: not variable.argument)
    return (*found, *[LEFT_OUT] * (not contents.whole))


def _with_variables(
    thread: ThreadStack, walked: Sequence[RawFrame], variables: dict[int, tuple[Variable, ...]]
) -> ThreadStack:
    frames = list(thread.frames)
    places = [at for at, frame in enumerate(frames) if frame.function.kind is FrameKind.PYTHON]
    for at in places:
        frames[at] = replace(frames[at], locals=(FRAME_CHANGED,))
    # Stacks are matched from the root, which a walk does not reach in a very deep one.
    if len(walked) >= MAX_DEPTH:
        for at in places[len(walked) :]:
            frames[at] = replace(frames[at], locals=(LEFT_OUT,))
        del places[len(walked) :]
    for at, raw in zip(places[::-1], walked[::-1], strict=False):
        shown = frames[at]
        if not _is_call(shown, raw):
            break
        frames[at] = replace(shown, locals=variables.get(raw.address, (FRAME_CHANGED,)))
        if shown.line != raw.line:  # so what it called has returned
            break
    return replace(thread, frames=tuple(frames))


def _is_call(shown: Frame, raw: RawFrame) -> bool:
    function = shown.function
    return (function.name, function.file, function.first_line) == (
        raw.name,
        raw.file,
        raw.first_line,
    )
