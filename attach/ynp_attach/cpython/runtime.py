"""Picks the running CPython among a process's builds, with a layout that fits it."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass

from ynp_attach.cpython.builds import Build
from ynp_attach.cpython.layout import ABSENT, Layout
from ynp_attach.cpython.layouts import candidates
from ynp_attach.errors import AttachError, BadMemory, NotRunning, UnsupportedPython
from ynp_attach.process.memory import Memory, read_int

_MAX_INTERPRETERS = 4096
_USER_ADDRESSES = range(4096, 1 << 56, 8)
_LOOKS = 3  # at a runtime whose threads come and go as we read


@dataclass(frozen=True, slots=True)
class Runtime:
    address: int
    layout: Layout
    version: str
    flavor: str  # "", "free-threaded", "debug" or "free-threaded debug"


class Unsettled(Exception):
    """The process may only be starting. `error` is the one to give if it stays as it is."""

    def __init__(self, error: AttachError) -> None:
        super().__init__(error)
        self.error = error


def interpreters(memory: Memory, runtime: Runtime) -> list[int]:
    """Return the interpreters' addresses, newest first, so the main one last.

    Raises BadMemory if the list is broken, as it may be for a moment when one of them ends.
    """
    found: list[int] = []
    address = read_int(memory, runtime.address + runtime.layout.runtime_interpreters_head)
    while address:
        if address in found or len(found) == _MAX_INTERPRETERS:
            raise BadMemory("the list of interpreters does not end")
        found.append(address)
        address = read_int(memory, address + runtime.layout.interp_next)
    return found


def has_gil(memory: Memory, runtime: Runtime) -> bool:
    """A free-threaded build has one only if it was asked to, or an extension module needs it."""
    layout = runtime.layout
    try:
        return layout.gil_enabled == ABSENT or any(
            read_int(memory, read_int(memory, each + layout.interp_gil) + layout.gil_enabled, 4)
            for each in interpreters(memory, runtime)
        )
    except BadMemory:
        return False


def find_runtime(pid: int, memory: Memory, builds: Iterable[Build]) -> Runtime | None:
    """Return the first that runs, or None if there are no builds. Otherwise raise why none does."""
    failures: list[Exception] = []
    for build in builds:
        try:
            return _running(pid, memory, build)
        except (AttachError, Unsettled) as failure:
            failures.append(failure)
        except BadMemory:
            failures.append(_not_started(pid))
    if failures:
        raise min(failures, key=lambda failure: isinstance(failure, Unsettled))
    return None


def _running(pid: int, memory: Memory, build: Build) -> Runtime:
    if build.version is None:
        raise _not_started(pid)
    name = f"Python {build.version}" + (f" ({build.flavor})" if build.flavor else "")
    if build.version.numbers < (3, 8):
        raise UnsupportedPython(
            f"Process {pid} runs {name}, which is not supported.",
            "Run the program on CPython 3.8 or later.",
        )
    if build.runtime is None:
        raise UnsupportedPython(
            f"Process {pid} runs {name}, built without a trace of the symbol _PyRuntime.",
            "Run the program on a build that exports it, or is not stripped.",
        )
    choices = [
        Runtime(build.runtime, layout, str(build.version), build.flavor)
        for layout in candidates(build.version.numbers, build.free_threaded, memory, build.runtime)
    ]
    fitting = next((each for each in choices * _LOOKS if _fits(memory, each, build)), None)
    layout = (fitting or choices[0]).layout
    if read_int(memory, build.runtime + layout.runtime_finalizing):
        raise NotRunning(
            f"{name} in process {pid} is shutting down, or has done so.",
            "Attach while the program is running.",
        )
    if fitting:
        return fitting
    if not read_int(memory, build.runtime + layout.runtime_interpreters_head):
        raise _not_started(pid)
    raise Unsettled(
        UnsupportedPython(
            f"Process {pid} runs a build of {name} whose memory fits no layout that we know.",
            "Run the program on a standard build, or upgrade ynpd.",
        )
    )


def _not_started(pid: int) -> Unsettled:
    return Unsettled(
        NotRunning(
            f"Process {pid} has loaded Python, but has not started it.",
            "Try again once it runs Python code.",
        )
    )


def _fits(memory: Memory, runtime: Runtime, build: Build) -> bool:
    layout = runtime.layout
    with contextlib.suppress(BadMemory):
        if found := interpreters(memory, runtime):
            main = found[-1]
            thread = read_int(memory, main + layout.interp_threads_head)
            return (
                read_int(memory, main + layout.interp_id) == 0
                and read_int(memory, thread + layout.tstate_interp) == main
                and read_int(memory, thread + layout.tstate_prev) == 0
                and _gil_fits(memory, runtime, main)
                and (build.type_type is None or _objects_fit(memory, layout, build.type_type))
            )
    return False


def _gil_fits(memory: Memory, runtime: Runtime, interpreter: int) -> bool:
    layout = runtime.layout
    if layout.interp_gil == ABSENT:
        gil = runtime.address + layout.runtime_gil
    else:
        gil = read_int(memory, interpreter + layout.interp_gil)
    holder = read_int(memory, gil + layout.gil_last_holder)
    # The last holder may be freed by now, and a free-threaded build may never have had one.
    return read_int(memory, gil + layout.gil_locked, 4) in (0, 1) and (
        holder in _USER_ADDRESSES or (not holder and layout.gil_enabled != ABSENT)
    )


def _objects_fit(memory: Memory, layout: Layout, type_type: int) -> bool:
    """Py_TRACE_REFS lengthens every object's header, and moves nothing else that we check."""
    metatype = read_int(memory, type_type + layout.object_type)
    return memory.read(read_int(memory, metatype + layout.type_name), 5) == b"type\0"
