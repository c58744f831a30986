"""The events that a trigger can wait for. A new one is a class and a row of the table."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ynp.v1.episode_pb2 import EPISODE_KIND_FROZEN, EPISODE_KIND_STALL, Episode
from ynpd.sessions.episodes import EpisodeLog
from ynpd.sessions.triggers import values
from ynpd.sessions.triggers.model import EpisodeEvent, Event, Form, Mistake

if TYPE_CHECKING:
    from ynpd.sessions.triggers.senses import Senses

_SHORTEST_PERIOD_SECONDS = 0.1
_NAME_PART = re.compile(r"[\w-]+|<\w+>")


@dataclass(frozen=True)
class CpuAbove(Event):
    cores: float

    def look(self, senses: "Senses") -> str | None:
        used = senses.cpu_cores()
        return f"CPU is at {used:.0%}" if used is not None and used > self.cores else None


@dataclass(frozen=True)
class MemoryAbove(Event):
    size: int

    def look(self, senses: "Senses") -> str | None:
        used = senses.rss_bytes()
        return f"RSS is {_mebibytes(used)}" if used > self.size else None


@dataclass(frozen=True)
class MemoryShareAbove(Event):
    share: float

    def look(self, senses: "Senses") -> str | None:
        used, limit = senses.rss_bytes(), senses.memory_limit_bytes()
        found = f"RSS is {_mebibytes(used)} of {_mebibytes(limit)}"
        return found if used > self.share * limit else None


@dataclass(frozen=True)
class FunctionSeen(Event):
    name: str

    @property
    def functions(self) -> tuple[str, ...]:
        return (self.name,)

    def look(self, senses: "Senses") -> str | None:
        return f"{self.name} is on a stack" if self.name in senses.functions_seen() else None


@dataclass(frozen=True)
class Every(Event):
    seconds: float
    lasting = False

    @property
    def period(self) -> float:
        return self.seconds

    def look(self, senses: "Senses") -> str:
        return "its time has come"


@dataclass(frozen=True)
class Exit(Event):
    lasting = False

    @property
    def period(self) -> None:
        return None

    def look(self, senses: "Senses") -> str:
        return "the process exited"


@dataclass(frozen=True)
class Frozen(EpisodeEvent):
    def hear(self, episode: Episode, log: EpisodeLog) -> str | None:
        found = episode.kind == EPISODE_KIND_FROZEN
        return f"thread {episode.name!r} is frozen{_place(episode)}" if found else None


@dataclass(frozen=True)
class Deadlock(EpisodeEvent):
    def hear(self, episode: Episode, log: EpisodeLog) -> str | None:
        """Only the last thread of a cycle to be logged finds it whole, so it happens once."""
        if not episode.lock.deadlock:
            return None
        others = {each.tid: each for each in log.ongoing() if each.lock.deadlock}
        cycle = [others.pop(episode.tid, episode)]
        while cycle[-1].lock.owner_tid in others:
            cycle.append(others.pop(cycle[-1].lock.owner_tid))
        if cycle[-1].lock.owner_tid != episode.tid:
            return None
        return f"threads {', '.join(repr(each.name) for each in cycle)} are in a deadlock"


@dataclass(frozen=True)
class Stall(EpisodeEvent):
    def hear(self, episode: Episode, log: EpisodeLog) -> str | None:
        found = episode.kind == EPISODE_KIND_STALL
        return f"the loop of thread {episode.name!r} stalled{_place(episode)}" if found else None


def _place(episode: Episode) -> str:
    return f" in {episode.frames[0].function!r}" if episode.frames else ""


def _cpu_above(text: str) -> Event:
    cores = values.share(text)
    if cores is None:
        raise Mistake(f"{text!r} is not a level of CPU.", "Give a percent of one core, like 80%.")
    return CpuAbove(cores)


def _memory_above(text: str) -> Event:
    if (size := values.size(text)) is not None:
        return MemoryAbove(size)
    share = values.share(text)
    if share is None or share >= 1:
        remedy = "Give a size like 512M or 2G, or a percent of the limit under 100, like 80%."
        raise Mistake(f"{text!r} is not a level of memory.", remedy)
    return MemoryShareAbove(share)


def _function(text: str) -> Event:
    if not all(part.isidentifier() or _NAME_PART.fullmatch(part) for part in text.split(".")):
        remedy = "Write it like checkout, Cart.checkout or shop.cart.Cart.checkout."
        raise Mistake(f"{text!r} is not the name of a function.", remedy)
    return FunctionSeen(text)


def _mebibytes(size: int) -> str:
    return f"{size / (1 << 20):,.0f} MiB"


EVENTS: tuple[Form[Event], ...] = (
    Form("cpu above", "PERCENT", _cpu_above),
    Form("memory above", "LEVEL", _memory_above),
    Form("function", "NAME", _function),
    Form("frozen", "", lambda _: Frozen()),
    Form("deadlock", "", lambda _: Deadlock()),
    Form("stall", "", lambda _: Stall()),
    Form("every", "DURATION", lambda text: Every(values.seconds(text, _SHORTEST_PERIOD_SECONDS))),
    Form("exit", "", lambda _: Exit()),
)
