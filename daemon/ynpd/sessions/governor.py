"""Decides, round by round, to what rates the samplers must keep. It reads no clock."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

K = TypeVar("K")

LOWEST_RATE_HZ = 1.0

# Shares of the budget. Between room and the whole of it nothing changes, so noise moves no rate.
_AIM = 0.8
_ROOM = 0.6
_LEAST_CHANGE = 0.1
_CALM_ROUNDS = 3
_MOST_CALM_ROUNDS = 96


@dataclass(frozen=True, slots=True)
class Load:
    asked_hz: float
    limit_hz: float | None
    cores: float  # what it cost in the last round

    @property
    def rate_hz(self) -> float:
        return min(self.asked_hz, self.limit_hz or math.inf)

    @property
    def demand(self) -> float:
        """The cores that it would take at the rate asked for."""
        return self.cores * self.asked_hz / self.rate_hz


class Governor:
    def __init__(self, cores: float) -> None:
        self._cores = cores
        self._calm = 0
        self._calm_needed = _CALM_ROUNDS
        self._rounds_since_raise = math.inf

    def step(self, loads: Mapping[K, Load]) -> dict[K, float | None]:
        """Return the limits that change. None lifts one."""
        used = sum(load.cores for load in loads.values()) / self._cores
        self._rounds_since_raise += 1
        self._calm = self._calm + 1 if used < _ROOM else 0
        if used > 1:
            self._learn_from_excess()
            return self._changes(loads)
        if self._calm >= self._calm_needed and (changes := self._changes(loads)):
            self._calm = self._rounds_since_raise = 0
            return changes
        return {}

    def _learn_from_excess(self) -> None:
        """A raise that did not last makes the next one wait longer, so bursts cause no flapping."""
        if self._rounds_since_raise <= _MOST_CALM_ROUNDS:
            self._calm_needed = min(2 * self._calm_needed, _MOST_CALM_ROUNDS)
        elif math.isfinite(self._rounds_since_raise):
            self._calm_needed = _CALM_ROUNDS
        self._rounds_since_raise = math.inf

    def _changes(self, loads: Mapping[K, Load]) -> dict[K, float | None]:
        share = _fair_share([load.demand for load in loads.values()], _AIM * self._cores)
        limits = {key: _limit(load, share) for key, load in loads.items()}
        return {key: limit for key, limit in limits.items() if _differs(loads[key].limit_hz, limit)}


def _fair_share(demands: list[float], cores: float) -> float:
    """The most that one may have, when those who need less get all and the rest get the same."""
    for served, demand in enumerate(sorted(demands)):
        share = cores / (len(demands) - served)
        if demand > share:
            return share
        cores -= demand
    return math.inf


def _limit(load: Load, share: float) -> float | None:
    if load.demand <= share:
        return None
    rate_hz = max(float(f"{load.asked_hz * share / load.demand:.2g}"), LOWEST_RATE_HZ)
    return rate_hz if rate_hz < load.asked_hz else None


def _differs(old: float | None, new: float | None) -> bool:
    return abs(new / old - 1) > _LEAST_CHANGE if old and new else old != new
