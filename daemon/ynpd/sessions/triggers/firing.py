"""Decides when a trigger fires. It reads no clock: each call is told the time, in seconds."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    hold: float = 0.0
    cooldown: float | None = None  # None: a lasting event must end before it fires again
    max_count: int | None = None


class Firing:
    def __init__(self, limits: Limits, lasting: bool) -> None:
        self.count = 0
        self._limits = limits
        self._lasting = lasting
        self._since: float | None = None
        self._looked = -math.inf
        self._cool = -math.inf
        self._armed = True

    @property
    def spent(self) -> bool:
        return self.count == self._limits.max_count

    @property
    def waiting(self) -> bool:
        """The event was found, and has yet to fire."""
        return self._since is not None

    def cooling(self, now: float) -> bool:
        return now < self._cool

    def observe(self, now: float, found: bool) -> None:
        self._looked = now
        if found and self._since is None:
            self._since = now
        elif not found and self._lasting:
            self._since, self._armed = None, True

    def due(self) -> float | None:
        """When to fire, or None if that takes another look."""
        if self._since is None or self.spent or not self._armed:
            return None
        due = max(self._since + self._limits.hold, self._cool)
        # That a state lasts until then is not known before a look has found so.
        return None if self._lasting and due > self._looked else due

    def fire(self, now: float) -> None:
        self.count += 1
        cooldown = self._limits.cooldown
        if self._lasting:
            now, self._looked = self._looked, -math.inf  # a look fires once at most
            self._armed = cooldown is not None
        else:
            self._since = None
        self._cool = now + (cooldown or 0)
