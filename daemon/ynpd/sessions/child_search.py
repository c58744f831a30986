"""Attaches to the Python descendants of a session's process."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ynp_attach.discovery import is_ours
from ynp_attach.process.info import describe
from ynp_attach.process.lineage import Lineage
from ynp_attach.process.procfs import Stat, peek
from ynp_attach.target import Target
from ynpd.sessions.finder import Finder

if TYPE_CHECKING:
    from ynpd.sessions.registry import Registry
    from ynpd.sessions.session import Session

_SAMPLING_PERIOD_SECONDS = 0.04
_IDLE_PERIOD_SECONDS = 1.0


class ChildSearch:
    def __init__(self, parent: "Session", registry: "Registry", finder: Finder) -> None:
        self.parent = parent
        self._registry = registry
        self._finder = finder
        sessions = (parent, *parent.family.living())
        known = [stat for each in sessions if (stat := peek(each.pid, each.birth))]
        self._lineage = Lineage(parent.pid, parent.birth, known)

    @property
    def period(self) -> float | None:
        if self.parent.ending:
            return None
        return _SAMPLING_PERIOD_SECONDS if self.parent.is_profiling() else _IDLE_PERIOD_SECONDS

    def follows(self, stat: Stat) -> bool:
        return self.parent.settings.children and not self.parent.ending and stat in self._lineage

    def has_descendants(self) -> bool:
        self._finder.catch_up()
        return self._lineage.alive()

    def notice(self, processes: Sequence[Stat]) -> Sequence[Stat]:
        return self._lineage.admit(processes)

    def wants(self, stat: Stat) -> bool:
        parent = self.parent
        if (stat.pid, stat.birth) == (parent.pid, parent.birth):
            parent.look_again()
            return False
        return (
            parent.settings.children
            and not self._registry.detached.bars(stat, parent.id)
            and not parent.family.has(stat)
        )

    def accepts(self, target: Target) -> bool:
        return not is_ours(target.process.stat(), describe(target.process))

    def take(self, target: Target) -> None:
        self._registry.attach_child(target, self.parent)

    def report(self, stat: Stat, cause: str) -> None:
        self.parent.family.miss(stat, cause)
        self.parent.log.error(self.parent.family.missed)
