"""What a trigger is: an event, the limits on its firing, and actions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

from ynpd.sessions.triggers.firing import Limits

if TYPE_CHECKING:
    from ynp.v1.episode_pb2 import Episode
    from ynpd.sessions.episodes import EpisodeLog
    from ynpd.sessions.triggers.senses import Senses
    from ynpd.sessions.triggers.stage import Stage

T = TypeVar("T")

_LOOK_PERIOD_SECONDS = 1.0


class Event:
    # A lasting event is a state, which a look finds or not. The others happen, and wait their turn.
    lasting: ClassVar[bool] = True

    @property
    def period(self) -> float | None:
        """The seconds between looks. None for one look, when the target has exited."""
        return _LOOK_PERIOD_SECONDS

    @property
    def functions(self) -> tuple[str, ...]:
        """The functions that a look asks about, for which the stacks must be sampled."""
        return ()

    def look(self, senses: "Senses") -> str | None:
        """Say what was found, for the log, or return None if the event is not so."""
        raise NotImplementedError


class EpisodeEvent(Event):
    """It is told of each episode as that begins, and never looks."""

    lasting = False

    @property
    def period(self) -> float:
        return math.inf

    def hear(self, episode: "Episode", log: "EpisodeLog") -> str | None:
        """Say what has happened, for the log, or return None if this is not the event."""
        raise NotImplementedError


class Action:
    needs_target: ClassVar[bool] = False

    def perform(self, stage: "Stage") -> None:
        """Return when it is done, or raise Refusal."""
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class Form(Generic[T]):
    """One way to write an event or an action: fixed words, and then a value if it takes one."""

    words: str
    value: str  # what the value is called, or "" if there is none
    build: Callable[[str], T]  # raises Mistake

    def __str__(self) -> str:
        return f"{self.words} {self.value}".strip()


class Mistake(Exception):
    """Something is wrong with a line. The arguments are the cause and the remedy."""


@dataclass(frozen=True, slots=True)
class Step:
    text: str
    action: Action


@dataclass(frozen=True, slots=True)
class Trigger:
    text: str
    event: Event
    limits: Limits
    steps: tuple[Step, ...]
