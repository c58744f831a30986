"""Where `_asyncio`, whose structures are in no installed header, keeps the fields that we read."""

import struct
from dataclasses import dataclass, replace

from ynp_attach.cpython.layout import ABSENT
from ynp_attach.cpython.runtime import Runtime
from ynp_attach.errors import UnsupportedPython
from ynp_attach.process.maps import images
from ynp_attach.process.memory import read_int
from ynp_attach.target import Target

WORD = 8

_TYPE_GETSET = 232  # tp_getset, past the object's header
_MAX_DATA_DISTANCE = 16 << 20
_PUBLISHED_TASK = struct.Struct("<7Q")  # _Py_AsyncioModuleDebugOffsets starts with these
_PUBLISHED_STATES = struct.Struct("<6Q")
_MAX_STATE_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class TaskOffsets:
    """TaskObj's fields, counted from the end of the object's header, and how coroutines wait."""

    size: int
    state: int
    waiter: int
    coroutine: int
    name: int
    created: int  # values of gi_frame_state
    executing: int
    delegating: tuple[int, ...]  # empty where only the next instruction tells of an await
    awaited_depth: int = 1  # of the awaited object, from the top of the value stack
    awaited_by: int = ABSENT
    node: int = ABSENT
    loop: int = 0
    first_callback: int = 8
    more_callbacks: int = 24


@dataclass(frozen=True, slots=True)
class ListOffsets:
    """What `_asyncio` keeps in interpreter and thread states, from 3.14."""

    interp_tasks: int
    tstate_loop: int
    tstate_task: int
    tstate_tasks: int


_3_11 = TaskOffsets(160, 72, 112, 120, 128, created=-2, executing=0, delegating=())
_3_13 = TaskOffsets(128, 80, 96, 104, 112, created=-3, executing=0, delegating=(-1,))
_3_14 = replace(
    _3_13, size=152, state=88, waiter=104, coroutine=112, name=120, awaited_by=80, node=136
)
_3_15 = replace(_3_14, created=0, executing=4, delegating=(2, 3), awaited_depth=2)
_TASKS = {11: _3_11, 12: _3_11, 13: _3_13, 14: _3_14, 15: _3_15}


def minor(runtime: Runtime) -> int:
    return int(runtime.version.split(".")[1])


def header_size(runtime: Runtime) -> int:
    return runtime.layout.object_type + WORD


def task_offsets(target: Target) -> TaskOffsets:
    runtime = target.runtime
    if (offsets := _TASKS.get(minor(runtime))) is None:
        raise UnsupportedPython(
            f"Process {target.process.pid} runs Python {runtime.version}, "
            "whose asyncio tasks cannot be read.",
            f"Leave out the tasks, or run the program on CPython 3.{min(_TASKS)} or later.",
        )
    if "free-threaded" in runtime.flavor:
        return replace(offsets, size=offsets.size + WORD)  # task_tid comes last
    return offsets


def check_task_type(target: Target, task_type: int) -> None:
    """Raise UnsupportedPython unless `_asyncio.Task` has the size that our offsets add up to."""
    size = read_int(target.memory, task_type + target.runtime.layout.type_basic_size)
    if size != header_size(target.runtime) + task_offsets(target).size:
        raise _misfit(target)


def list_offsets(target: Target, task_type: int) -> ListOffsets:
    """Read the offsets that `_asyncio` publishes, which move in patch releases.

    Their section has no symbol, and the file may be gone. So we look for what we hold true of
    TaskObj in the data that follows the type's static tables, which also proves it true.
    """
    header, task = header_size(target.runtime), task_offsets(target)
    fields = task.size, task.name, task.awaited_by, task.state + 4, task.state + 5
    wanted = _PUBLISHED_TASK.pack(*(header + at for at in (*fields, task.coroutine, task.node)))
    start = read_int(target.memory, task_type + header + _TYPE_GETSET)
    for image in images(target.process):
        if image.start <= start < image.end:
            data = target.memory.read(start, min(image.end - start, _MAX_DATA_DISTANCE))
            rest = data.partition(wanted)[2]
            if len(rest) >= _PUBLISHED_STATES.size:
                _, interp_tasks, _, *in_thread = _PUBLISHED_STATES.unpack_from(rest)
                if max(interp_tasks, *in_thread) < _MAX_STATE_BYTES:
                    return ListOffsets(interp_tasks, *in_thread)
    raise _misfit(target)


def _misfit(target: Target) -> UnsupportedPython:
    return UnsupportedPython(
        f"The asyncio of Python {target.runtime.version} in process {target.process.pid} "
        "fits no layout that we know.",
        "Run the program on a standard build, or upgrade ynpd.",
    )
