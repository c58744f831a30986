"""Reads the variables of the frames that a dump shows.

The target runs on meanwhile. So all is read once before the dump's stacks are taken and once
after, and a value is given only if its frame, its slot and its spelling were the same both times.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ynp_attach.cpython.frames import (
    MAX_DEPTH,
    Frames,
    RawFrame,
    Slot,
    ThreadStateRef,
    thread_states,
)
from ynp_attach.cpython.values import spell
from ynp_attach.errors import BadMemory
from ynp_attach.records import Frame, FrameKind, ThreadStack, Variable
from ynp_attach.target import Target

MAX_PER_FRAME = 100
MAX_CHARACTERS = 1 << 18  # in one dump

CHANGED = "<changed while being read>"
FRAME_CHANGED = Variable("<locals>", "<frame changed while being read>")
LEFT_OUT = Variable("<locals>", "<left out: too many to show>")

_WALKS = 8  # of a stack that does not hold still
_VARIABLE_COST = 16  # characters, beyond its name and value

_Stacks = dict[int, list[RawFrame]]  # by tid, innermost first
_Values = dict[Slot, tuple[int, str]]  # address and spelling


@dataclass(frozen=True, slots=True)
class _Contents:
    values: _Values
    whole: bool


class Variables:
    """Make it just before the stacks are taken, and call `add_to` just after."""

    def __init__(self, target: Target) -> None:
        self._target = target
        frames = self._look()
        self._stacks = self._walk_all(frames)
        self._before: dict[int, _Contents] = {}  # by the frame's address
        room = MAX_CHARACTERS
        # Level by level, so that one deep stack does not use up the room of the others.
        for depth in range(max(map(len, self._stacks.values()), default=0)):
            for raw in (stack[depth] for stack in self._stacks.values() if depth < len(stack)):
                with suppress(BadMemory):
                    found = self._read(frames, raw) if room > 0 else _Contents({}, whole=False)
                    self._before[raw.address] = found
                    room -= _size(found.values)

    def add_to(self, threads: Iterable[ThreadStack]) -> list[ThreadStack]:
        frames = self._look()
        variables = {
            raw.address: self._confirm(frames, raw)
            for stack in self._stacks.values()
            for raw in stack
        }
        later = self._walk_all(frames)  # last, since a frame that has returned still looks alive
        return [
            _with_variables(
                thread, self._stacks.get(thread.tid, []), later.get(thread.tid, []), variables
            )
            for thread in threads
        ]

    def _confirm(self, frames: Frames, raw: RawFrame) -> tuple[Variable, ...]:
        before = self._before.get(raw.address)
        if before is None:
            return (FRAME_CHANGED,)
        if not before.values and not before.whole:
            return (LEFT_OUT,)
        try:
            after = self._read(frames, raw).values
        except BadMemory:
            return (FRAME_CHANGED,)
        found = [
            Variable(
                slot.name,
                text if before.values.get(slot) == after.get(slot) else CHANGED,
                slot.argument,
            )
            for slot, (_, text) in (before.values | after).items()
        ]
        found.sort(key=lambda variable: not variable.argument)
        return (*found, *[LEFT_OUT] * (not before.whole))

    def _read(self, frames: Frames, raw: RawFrame) -> _Contents:
        bound = list(frames.variables(raw))
        objects = self._look().objects  # with a ration of its own, which the walks do not miss
        values = {slot: (at, spell(objects, at)) for slot, at in bound[:MAX_PER_FRAME]}
        return _Contents(values, whole=len(bound) <= MAX_PER_FRAME)

    def _look(self) -> Frames:
        return Frames(self._target.memory, self._target.runtime.layout)

    def _walk_all(self, frames: Frames) -> _Stacks:
        target = self._target
        stacks: _Stacks = {}
        for _ in range(_WALKS):
            with suppress(BadMemory):
                for state in thread_states(target.memory, target.runtime, target.process.pid):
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


def _size(values: _Values) -> int:
    return sum(len(slot.name) + len(text) + _VARIABLE_COST for slot, (_, text) in values.items())


def _with_variables(
    thread: ThreadStack,
    before: Sequence[RawFrame],
    after: Sequence[RawFrame],
    variables: dict[int, tuple[Variable, ...]],
) -> ThreadStack:
    frames = list(thread.frames)
    places = [at for at, frame in enumerate(frames) if frame.function.kind is FrameKind.PYTHON]
    for at in places:
        frames[at] = replace(frames[at], locals=(FRAME_CHANGED,))
    # Stacks are matched from the root, which a walk does not reach in a very deep one.
    if len(before) >= MAX_DEPTH:
        for at in places[len(before) :]:
            frames[at] = replace(frames[at], locals=(LEFT_OUT,))
        del places[len(before) :]
    for at, first, last in zip(places[::-1], before[::-1], after[::-1], strict=False):
        shown = frames[at]
        if not _is_call(shown, first) or (first.address, first.code) != (last.address, last.code):
            break
        frames[at] = replace(shown, locals=variables[first.address])
        if not shown.line == first.line == last.line:  # so what it called has returned
            break
    return replace(thread, frames=tuple(frames))


def _is_call(shown: Frame, raw: RawFrame) -> bool:
    function = shown.function
    return (function.name, function.file, function.first_line) == (
        raw.name,
        raw.file,
        raw.first_line,
    )
