"""Takes every asyncio task's await chain once."""

from dataclasses import dataclass

from ynp_attach.errors import UnsupportedPython
from ynp_attach.records import Frame
from ynp_attach.target import Target


@dataclass(frozen=True, slots=True)
class TaskStack:
    name: str
    id: int  # its address
    running: bool
    tid: int  # of its event loop; 0 if that is not running
    frames: tuple[Frame, ...]  # innermost first
    awaited_by: tuple[int, ...]


def require_tasks(target: Target) -> None:
    """Raise UnsupportedPython unless the target's tasks can be read."""
    raise UnsupportedPython(f"The tasks of Python {target.runtime.version} cannot be read yet.")


def dump_tasks(target: Target) -> list[TaskStack]:
    require_tasks(target)
    return []
