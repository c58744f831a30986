"""The triggers that session options stand for."""

from collections.abc import Callable

from ynpd.sessions.triggers.actions import Capture, CaptureMemory
from ynpd.sessions.triggers.events import Every
from ynpd.sessions.triggers.firing import Limits
from ynpd.sessions.triggers.model import Action, Event, Step, Trigger
from ynpd.sessions.triggers.senses import Senses

# Or a process that hovers about the level would be stopped every other second.
_ARMED_BELOW = 0.9


class MemoryReached(Event):
    """It begins at the level, and lasts until the RSS is well under it."""

    def __init__(self, level: float) -> None:
        self._level = level  # bytes as an int, or a share of the limit as a float
        self._reached = False

    def look(self, senses: Senses) -> str | None:
        level = self._level
        if isinstance(level, float):
            level *= senses.memory_limit_bytes()
        self._reached = senses.rss_bytes() >= level * (_ARMED_BELOW if self._reached else 1)
        return "the RSS has reached its level" if self._reached else None


BY_OPTION: dict[str, tuple[Callable[[float], Event], Action]] = {
    "periodic_perf": (Every, Capture()),
    "periodic_mem": (Every, CaptureMemory()),
    "used_mem": (MemoryReached, CaptureMemory()),
}


def option_trigger(option: str, value: float) -> Trigger:
    event, action = BY_OPTION[option]
    return Trigger(option, event(value), Limits(), (Step("capture", action),))
