"""Works out which tasks await which, alone or through gather, wait, wait_for and TaskGroup."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from ynp_attach.cpython.asyncio_chains import Chain
from ynp_attach.cpython.asyncio_offsets import header_size, task_offsets
from ynp_attach.cpython.asyncio_registry import MAX_TASKS
from ynp_attach.cpython.frames import Frames
from ynp_attach.cpython.objects import Objects
from ynp_attach.errors import BadMemory
from ynp_attach.process.memory import read_int
from ynp_attach.target import Target

# Functions of asyncio.tasks that wait on a future of their own, and the variable with the tasks.
_WAITERS = {"_wait": "fs", "wait_for": "fut", "_cancel_and_wait": "fut"}
_MAX_CALLBACKS = 16
_METHOD_SELF = 8  # im_self, past the object's header


class Awaiters:
    """One look at the links among the given tasks. A link that cannot be read is left out."""

    def __init__(self, target: Target, chains: Mapping[int, Chain]) -> None:
        self._memory = target.memory
        self._layout = target.runtime.layout
        self._offsets = task_offsets(target)
        self._header = header_size(target.runtime)
        self._chains = chains
        self._type_names: dict[int, str] = {}
        self._parents: dict[int, int | None] = {}  # by TaskGroup

    def find(self) -> dict[int, dict[int, None]]:
        """Return, by task, those that await it."""
        found: dict[int, dict[int, None]] = {}
        for task, chain in self._chains.items():
            with suppress(BadMemory):
                for awaited in self._awaited(chain):
                    found.setdefault(awaited, {})[task] = None
            with suppress(BadMemory):
                for parent in self._group_parents(chain):
                    found.setdefault(task, {})[parent] = None
        return found

    def _awaited(self, chain: Chain) -> Iterator[int]:
        if chain.executing or not chain.head.waiter:
            return
        pending = [chain.head.waiter, *self._waited_for(chain)]
        seen: set[int] = set()
        while pending and len(seen) < 2 * MAX_TASKS:
            if (future := pending.pop()) in seen:
                continue
            seen.add(future)
            if future in self._chains:
                yield future
            elif self._type_name(future) == "_GatheringFuture":
                objects = self._objects()
                if children := objects.attribute(future, "_children"):
                    pending += objects.elements(children)

    def _waited_for(self, chain: Chain) -> list[int]:
        for frame, generator in zip(chain.frames, chain.generators, strict=False):
            if frame.function.module == "asyncio.tasks" and frame.function.name in _WAITERS:
                frames = Frames(self._memory, self._layout)
                raw = frames.of_generator(generator)
                if raw and (value := frames.local(raw, _WAITERS[frame.function.name])):
                    if self._type_name(value) == "set":
                        return frames.objects.members(value, 8 * MAX_TASKS)
                    if frame is chain.frames[-1]:
                        return [value]
        return []

    def _group_parents(self, chain: Chain) -> Iterator[int]:
        """A TaskGroup gives each of its tasks one of its own methods as a callback."""
        if chain.head.span is None:
            return
        start, offsets = chain.head.span[0], self._offsets
        callbacks = [read_int(self._memory, start + offsets.first_callback)]
        if more := read_int(self._memory, start + offsets.more_callbacks):
            objects = self._objects()
            for pair in objects.elements(more, _MAX_CALLBACKS):
                callbacks += objects.elements(pair, 1)
        for callback in callbacks:
            if callback and self._type_name(callback) == "method":
                group = read_int(self._memory, callback + self._header + _METHOD_SELF)
                if group not in self._parents:
                    self._parents[group] = self._objects().attribute(group, "_parent_task")
                if (parent := self._parents[group]) and parent in self._chains:
                    yield parent

    def _type_name(self, address: int) -> str:
        type_ = read_int(self._memory, address + self._layout.object_type)
        if type_ not in self._type_names:
            self._type_names[type_] = self._objects().type_name(address)
        return self._type_names[type_]

    def _objects(self) -> Objects:
        """Each has a ration of reads, which many tasks would exhaust."""
        return Objects(self._memory, self._layout)
