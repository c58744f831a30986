"""Tells the descendants of a process from other processes, also after their parents have exited.

The kernel keeps no trace of an orphan's parent. One that was not seen in time is known by something
that only a descendant inherits: a session, a process group, a place in memory, or a mark.
"""

import re
import resource
import time
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ynp_attach.process.procfs import Stat, peek

_REFRESH_EVERY = 5.0  # seconds
# Without address randomisation every stack begins just under the top, and tells nothing.
_RANDOM_STACKS = range(1 << 32, (1 << 47) - (16 << 20))
_RLIMIT_LOCKS = 10
_MARK_BASE = 1 << 62
_LOCK_LIMIT = re.compile(rb"^Max file locks +(\d+)", re.MULTILINE)


def mark(pid: int) -> None:
    """Mark a process that we launch, in a limit that is inherited and, since Linux 2.4, unused."""
    with suppress(OSError):
        limits = resource.prlimit(pid, _RLIMIT_LOCKS)
        if limits == (resource.RLIM_INFINITY, resource.RLIM_INFINITY):
            resource.prlimit(pid, _RLIMIT_LOCKS, (_MARK_BASE + pid, resource.RLIM_INFINITY))


class Lineage:
    def __init__(self, pid: int, birth: int, known: Iterable[Stat]) -> None:
        """`known` has the root, unless it has exited, and any that are known to descend from it."""
        self._root, self._birth = pid, birth
        self._members = {stat.pid: stat for stat in known}
        self._elder = self._members[pid].parent if pid in self._members else 0
        self._reapers = _ancestors(self._members.values())
        self._traits: set[Hashable] = set()
        self._refreshed_at = 0.0

    def __contains__(self, stat: Stat) -> bool:
        member = self._members.get(stat.pid)
        return member is not None and member.birth == stat.birth

    def alive(self) -> bool:
        return any(peek(stat.pid, stat.birth) for stat in list(self._members.values()))

    def admit(self, processes: Sequence[Stat]) -> list[Stat]:
        """Take in, and return, those of the processes that belong to it."""
        for stat in processes:
            if stat not in self:
                self._members.pop(stat.pid, None)
        others = [stat for stat in processes if stat.birth >= self._birth and stat not in self]
        # A parent that is exiting can no longer be seen, and has yet to hand its children on.
        parents = {stat.parent for stat in others}
        of_orphans = {pid for pid in parents if pid in self._reapers or not peek(pid)}
        refresh = bool(of_orphans) or time.monotonic() - self._refreshed_at > _REFRESH_EVERY
        living = self._read_members() if refresh else []
        while found := [stat for stat in others if self._descends(stat, of_orphans)]:
            self._note(found)
            living += found
            others = [stat for stat in others if stat not in self]
        admitted = [stat for stat in processes if stat in self]
        if refresh:  # only now, since a member that has just exited may have left the orphans
            self._traits &= {trait for stat in living for trait in _inherited(stat)}
            self._members, self._refreshed_at = {}, time.monotonic()
            self._note(living)
        return admitted

    def _read_members(self) -> list[Stat]:
        members = list(self._members.values())
        living = [now for stat in members if (now := peek(stat.pid, stat.birth))]
        self._note([*members, *living])
        return living

    def _note(self, members: Iterable[Stat]) -> None:
        for stat in members:
            self._members[stat.pid] = stat
            self._traits |= {("session", stat.pid), ("group", stat.pid)}
            if not stat.forked and stat.placement[-1] in _RANDOM_STACKS:
                self._traits.add(stat.placement)

    def _descends(self, stat: Stat, of_orphans: set[int]) -> bool:
        if stat.parent in self._members:
            return True
        if stat.parent not in of_orphans:
            return False
        traits = _inherited(stat)
        if stat.parent == self._elder:  # a shell puts all of a pipeline in the first one's group
            traits.remove(("group", stat.group))
        return bool(traits & self._traits) or _marked_by(stat.pid) == self._root


def _inherited(stat: Stat) -> set[Hashable]:
    return {("session", stat.session), ("group", stat.group), stat.placement}


def _ancestors(members: Iterable[Stat]) -> set[int]:
    """An orphan goes to init, or to an ancestor that has asked for it."""
    found = {1}
    for member in members:
        stat: Stat | None = member
        while stat and stat.parent not in found:
            found.add(stat.parent)
            stat = peek(stat.parent)
    return found


def _marked_by(pid: int) -> int | None:
    with suppress(OSError):
        if limit := _LOCK_LIMIT.search(Path(f"/proc/{pid}/limits").read_bytes()):
            return int(limit[1]) - _MARK_BASE
    return None
