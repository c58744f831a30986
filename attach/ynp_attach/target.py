"""Opens a process as a running CPython, and again after it has called exec."""

import contextlib
import time
from typing import Self

from ynp_attach.cpython.builds import Verdicts, find_builds
from ynp_attach.cpython.runtime import Runtime, Unsettled, find_runtime
from ynp_attach.discovery import python_descendants
from ynp_attach.errors import AttachError, BadMemory, NotPython, NotRunning
from ynp_attach.process.handle import Process
from ynp_attach.process.info import ProcessInfo, describe, is_interpreter_name
from ynp_attach.process.memory import ProcessMemory

__all__ = ["ProcessInfo", "Target"]

_GRACE = 1.0  # seconds for a Python that is seen to be starting
_INTERVAL = 0.005
_MAX_DESCENDANTS_NAMED = 8


class Target:
    """A CPython process that we may read. It has its attributes once it has been resolved."""

    memory: ProcessMemory
    runtime: Runtime
    info: ProcessInfo

    def __init__(self, process: Process) -> None:
        self.process = process
        self._open_memory = contextlib.ExitStack()
        self._placement: tuple[int, ...] = ()

    @classmethod
    def open(cls, pid: int, wait: float = 0) -> Self:
        """Attach, giving the process up to `wait` seconds to become a running Python."""
        target = cls(Process.open(pid))
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(target.close)
            target.refresh(wait)
            on_failure.pop_all()
        return target

    def refresh(self, wait: float) -> None:
        """Resolve the process again. Success closes the old `memory`; failure changes nothing."""
        if not self.settle(wait):
            raise _not_python(self.process)

    def settle(self, wait: float) -> bool:
        """Like `refresh`, but return False for a process that is not Python."""
        started = time.monotonic()
        verdicts: Verdicts = {}
        while True:
            try:
                if self.resolve(verdicts):
                    return True
                if time.monotonic() - started >= wait:
                    return False
            except Unsettled as unsettled:
                if time.monotonic() - started >= max(wait, _GRACE):
                    raise unsettled.error from None
            self.process.wait(_INTERVAL)

    def current(self) -> bool:
        """Tell whether the process still lives in the address space that was resolved."""
        return bool(self._placement) and self._unchanged(self.memory, self.runtime, self._placement)

    def close(self) -> None:
        self._open_memory.close()
        self.process.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def resolve(self, verdicts: Verdicts) -> bool:
        """Look once. False if the process is not Python; Unsettled if it may be starting."""
        process = self.process
        placement = process.stat().placement
        with contextlib.ExitStack() as stack:
            memory = stack.enter_context(contextlib.closing(process.open_memory()))
            runtime = find_runtime(process.pid, memory, find_builds(process, memory, verdicts))
            if runtime is None:
                if _runs_interpreter(process) or process.stat().placement != placement:
                    raise Unsettled(_no_cpython(process))
                return False
            info = describe(process)
            if not self._unchanged(memory, runtime, placement):
                raise Unsettled(
                    NotRunning(
                        f"Process {process.pid} keeps replacing its program.",
                        "Try again once it has settled.",
                    )
                )
            self._open_memory.close()
            self._open_memory = stack.pop_all()
        self.memory, self.runtime, self.info, self._placement = memory, runtime, info, placement
        return True

    def _unchanged(
        self, memory: ProcessMemory, runtime: Runtime, placement: tuple[int, ...]
    ) -> bool:
        try:
            memory.read(runtime.address, 1)
            # An address space outlives an exec if another process shares it, as after vfork.
            return self.process.stat().placement == placement
        except (BadMemory, AttachError):
            return False


def _runs_interpreter(process: Process) -> bool:
    """Just after an exec, the loader has yet to map libpython, and only the name tells."""
    with process.folder() as folder:
        return is_interpreter_name(str((folder / "exe").readlink()))


def _no_cpython(process: Process) -> NotPython:
    return NotPython(
        f"Process {process.pid} is named like Python, but no 64-bit CPython was found in it.",
        "Run the program on a standard build of CPython for x86-64.",
    )


def _not_python(process: Process) -> NotPython:
    cause = f"Process {process.pid} ({process.stat().name!r}) is not Python."
    descendants = [found.info for found in python_descendants(process.pid)]
    if not descendants:
        return NotPython(cause, "`ynp ps` lists the Python processes.")
    names = [f"{info.pid} ({info.app_name!r})" for info in descendants[:_MAX_DESCENDANTS_NAMED]]
    if len(descendants) > len(names):
        names.append(f"and {len(descendants) - len(names)} more")
    return NotPython(cause, f"Use one of its Python descendants: {', '.join(names)}.")
