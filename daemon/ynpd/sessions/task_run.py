"""Samples the suspended asyncio tasks of a target into a buffer."""

from ynp_attach.target import Target
from ynp_attach.tasks import require_tasks
from ynpd.profile.buffer import SampleBuffer


class TaskRun:
    """Raises UnsupportedPython if the target's tasks cannot be read."""

    def __init__(self, target: Target, rate_hz: float, buffer: SampleBuffer) -> None:
        require_tasks(target)

    def flush(self) -> None:
        """Bring the buffer up to date."""

    def close(self) -> None:
        """Stop, and take the rest."""
