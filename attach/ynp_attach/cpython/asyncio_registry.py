"""Finds what asyncio keeps track of: all tasks, the current ones, and each thread's loop."""

import struct
from dataclasses import dataclass

from ynp_attach.cpython.asyncio_offsets import (
    WORD,
    ListOffsets,
    check_task_type,
    header_size,
    list_offsets,
    minor,
    task_offsets,
)
from ynp_attach.cpython.frames import ThreadStateRef
from ynp_attach.cpython.objects import Objects
from ynp_attach.errors import BadMemory
from ynp_attach.process.memory import Memory, read_int
from ynp_attach.target import Target

MAX_TASKS = 200_000

_MAX_SET_SLOTS = 1 << 21
_NODE = struct.Struct("<QQ")  # struct llist_node: next, prev
_TRIES = 5
_DICT_BEFORE_PTHREAD = 24  # in PyThreadState
_TSTATE_SIZE_3_13 = 152  # where _PyRuntime has debug_offsets.thread_state.size


class TooManyTasks(BadMemory):
    """There are more than MAX_TASKS."""


@dataclass(frozen=True, slots=True)
class _Module:
    """Objects that live as long as an interpreter's `asyncio.tasks` does."""

    task_type: int  # 0 without `_asyncio`
    weak_set: int  # the set inside the WeakSet; from 3.14 only of tasks written in Python
    eager_set: int | None
    current: int  # a dict from loop to task


class Registry:
    """Whatever is not as expected raises BadMemory."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._memory = target.memory
        self._layout = target.runtime.layout
        self._minor = minor(target.runtime)
        self._header = header_size(target.runtime)
        self._modules: dict[int, _Module] = {}  # by interpreter
        self._sizes: dict[int, int] = {}  # of sys.modules, when it lacked asyncio
        self._lists: ListOffsets | None = None

    def task_types(self) -> set[int]:
        """Return `_asyncio.Task` of each interpreter that has been looked at."""
        return {module.task_type for module in self._modules.values()} - {0}

    def running_loop(self, thread: ThreadStateRef) -> int:
        """Return the address of the loop that a thread runs, or 0."""
        objects = Objects(self._memory, self._layout)
        if self._minor > 13:
            if not (self._module(thread.interpreter) and self._lists):
                return 0
            loop = read_int(self._memory, thread.address + self._lists.tstate_loop)
        elif self._minor == 13:
            # It is the first field after PyThreadState, which grew in a patch release.
            size = read_int(self._memory, self._target.runtime.address + _TSTATE_SIZE_3_13)
            loop = read_int(self._memory, thread.address + size)
        else:
            slot = thread.address + self._layout.tstate_pthread - _DICT_BEFORE_PTHREAD
            items = objects.items(found) if (found := read_int(self._memory, slot)) else []
            loop = objects.find(items, "__asyncio_running_event_loop__") or 0
            if loop and objects.type_name(loop) == "_RunningLoopHolder":
                loop = read_int(self._memory, loop + self._header)
        return loop if loop and objects.builtin_name(loop) != "NoneType" else 0

    def current_task(self, thread: ThreadStateRef, loop: int) -> int:
        """Return the task of which a thread's loop is taking a step, or 0."""
        if (module := self._module(thread.interpreter)) is None:
            return 0
        if self._lists and (
            task := read_int(self._memory, thread.address + self._lists.tstate_task)
        ):
            return task
        return dict(Objects(self._memory, self._layout).items(module.current)).get(loop, 0)

    def tasks(self, threads: list[ThreadStateRef]) -> list[int]:
        """Return the addresses of the tasks. Some may be done, or freed by now."""
        found: list[int] = []
        for interpreter in dict.fromkeys(thread.interpreter for thread in threads):
            if (module := self._module(interpreter)) is None:
                continue
            # An eager task moves to the others when it first waits, so look for it first.
            if module.eager_set:
                found += self._members(module.eager_set)
            slot = self._layout.weakref_object
            found += [read_int(self._memory, ref + slot) for ref in self._members(module.weak_set)]
            if lists := self._lists:
                node = self._header + task_offsets(self._target).node
                own = [t.address for t in threads if t.interpreter == interpreter]
                # The tasks of a thread that has ended move to its interpreter's list.
                heads = [*(at + lists.tstate_tasks for at in own), interpreter + lists.interp_tasks]
                for head in heads:
                    found += [at - node for at in walk_list(self._memory, head)]
                    _limit(len(found))
        _limit(len(found))
        return list(dict.fromkeys(found))

    def _members(self, address: int) -> list[int]:
        """A set that grows moves to a new table, and frees the one that we were reading."""
        layout = self._layout
        _limit(read_int(self._memory, address + layout.set_used))
        for _ in range(_TRIES):
            table = read_int(self._memory, address + layout.set_table)
            members = Objects(self._memory, layout).members(address, _MAX_SET_SLOTS)
            if table == read_int(self._memory, address + layout.set_table):
                return members
        raise BadMemory("the set of tasks keeps moving")

    def _module(self, interpreter: int) -> _Module | None:
        if interpreter in self._modules:
            return self._modules[interpreter]
        objects = Objects(self._memory, self._layout)
        modules = read_int(self._memory, interpreter + self._layout.interp_modules)
        if (size := objects.length(modules)) == self._sizes.get(interpreter):
            return None
        if (tasks := objects.find(objects.items(modules), "asyncio.tasks")) is None:
            self._sizes[interpreter] = size
            return None
        names = {objects.key_name(key): value for key, value in objects.attributes(tasks)}
        weak = names.get("_scheduled_tasks") or names.get("_all_tasks")
        if not weak or "_py_enter_task" not in names:  # it is still being imported
            return None
        if task_type := names.get("_CTask", 0):
            check_task_type(self._target, task_type)
            if self._minor > 13 and not self._lists:
                self._lists = list_offsets(self._target, task_type)
        data = objects.attribute(weak, "data") or 0
        module = _Module(task_type, data, names.get("_eager_tasks"), names.get("_current_tasks", 0))
        self._modules[interpreter] = module
        return module


def walk_list(memory: Memory, head: int) -> list[int]:
    """Return the nodes of a circular list, stepping back from any that leave it under our feet."""
    path = [head]
    node = read_int(memory, head)
    for _ in range(2 * MAX_TASKS):
        if node == head or (not node and len(path) == 1):  # a state being built has no list yet
            return path[1:]
        try:
            following, previous = _NODE.unpack(memory.read(node, 2 * WORD))
        except BadMemory:
            following = previous = 0
        if following and previous == path[-1]:
            path.append(node)
            _limit(len(path) - 1)
            node = following
        else:
            node = path.pop() if len(path) > 1 else read_int(memory, head)
    raise BadMemory("the list of tasks does not end")


def _limit(count: int) -> None:
    if count > MAX_TASKS:
        raise TooManyTasks(f"there are more than {MAX_TASKS:,} tasks")
