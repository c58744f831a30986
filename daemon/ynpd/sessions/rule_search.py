"""Attaches to the processes that match the daemon's `auto_attach` rules."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ynp_attach.discovery import is_ours
from ynp_attach.process.info import describe
from ynp_attach.process.procfs import Stat
from ynp_attach.target import Target
from ynpd.sessions.rules import first_match
from ynpd.sessions.settings import Rule

if TYPE_CHECKING:
    from ynpd.sessions.registry import Registry

_log = logging.getLogger(__name__)

_PERIOD_SECONDS = 1.4  # with the time that attaching takes, within 2 s
_CLIENT = "ynp"


class RuleSearch:
    def __init__(self, rules: Sequence[Rule], registry: "Registry") -> None:
        self._rules = rules
        self._registry = registry

    @property
    def period(self) -> float | None:
        return None if self._registry.closed else _PERIOD_SECONDS

    def notice(self, processes: Sequence[Stat]) -> Sequence[Stat]:
        return processes

    def wants(self, stat: Stat) -> bool:
        return not self._registry.is_spoken_for(stat)

    def accepts(self, target: Target) -> bool:
        info = describe(target.process)
        if info.app_name == _CLIENT or is_ours(target.process.stat(), info):
            return False
        return first_match(self._rules, info) is not None

    def take(self, target: Target) -> None:
        self._registry.attach_by_rule(target, str(first_match(self._rules, target.info) or ""))

    def report(self, stat: Stat, cause: str) -> None:
        _log.warning("auto_attach: process %d (%r): %s", stat.pid, stat.name, cause)
