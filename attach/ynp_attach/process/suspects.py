"""Says which processes may have become Python since they were last looked at.

Nothing announces an exec. But starting Python takes CPU time, and any process's CPU clock can be
read for a fraction of what a file in /proc costs. So only those that have run are read again.
"""

import time
from dataclasses import dataclass

from ynp_attach.process.procfs import TICK_NS, Stat, peek

_STARTUP_CPU_NS = 1_000_000  # well under what the leanest Python takes to start
_MAX_READS = 16  # a round, whoever has waited longest first
_LONGEST_PAUSE = 60.0  # seconds
# Most forks exec at once. Until then one looks like its parent, and after vfork even has its stack.
FORK_GRACE = 0.03
_CPUCLOCK_SCHED = 2


@dataclass(slots=True)
class _Suspect:
    stat: Stat
    clock: int
    since: float  # when its program began, as far as we know
    cpu_ns: int = -_STARTUP_CPU_NS
    read_at: float = 0.0


class Suspects:
    """A process is due at first, after an exec, and ever more rarely while it keeps running.

    That last is for one that loads Python as a library, or changes its user or its title.
    """

    def __init__(self) -> None:
        self._all: dict[int, _Suspect] = {}
        self._changed: set[int] = set()
        self._not_before: dict[int, float] = {}

    def add(self, stat: Stat) -> None:
        self._forget(stat.pid)
        born = stat.birth * TICK_NS / 1e9
        clock = ~stat.pid << 3 | _CPUCLOCK_SCHED  # as clock_getcpuclockid makes it
        self._all[stat.pid] = _Suspect(stat, clock, born)
        self._changed.add(stat.pid)
        self._not_before[stat.pid] = born + FORK_GRACE * stat.forked

    def again(self, pid: int) -> None:
        """Make a process due after its next pause, even if it does not run."""
        if pid in self._all:
            self._changed.add(pid)

    def due(self) -> list[Stat]:
        """The processes to look at now, oldest first."""
        now = time.clock_gettime(time.CLOCK_BOOTTIME)
        ran = sorted(self._ran(), key=lambda pair: pair[0].read_at)
        unread = sum(not suspect.read_at for suspect, _ in ran)
        for suspect, cpu_ns in ran[: unread + _MAX_READS]:
            self._read(suspect, cpu_ns, now)
        due = [self._all[pid] for pid in self._changed if self._not_before[pid] <= now]
        for suspect in due:
            self._changed.remove(suspect.stat.pid)
            self._not_before[suspect.stat.pid] = now + min(now - suspect.since, _LONGEST_PAUSE)
        return sorted((suspect.stat for suspect in due), key=lambda stat: (stat.birth, stat.pid))

    def _ran(self) -> list[tuple[_Suspect, int]]:
        ran, gone = [], []
        for suspect in self._all.values():
            try:
                cpu_ns = time.clock_gettime_ns(suspect.clock)
            except OSError:
                gone.append(suspect.stat.pid)
            else:
                if cpu_ns - suspect.cpu_ns >= _STARTUP_CPU_NS:
                    ran.append((suspect, cpu_ns))
        for pid in gone:
            self._forget(pid)
        return ran

    def _read(self, suspect: _Suspect, cpu_ns: int, now: float) -> None:
        before = suspect.stat
        stat = peek(before.pid, before.birth)
        if not stat:
            self._forget(before.pid)
            return
        suspect.stat, suspect.cpu_ns, suspect.read_at = stat, cpu_ns, now
        self._changed.add(stat.pid)
        if (stat.placement, stat.forked) != (before.placement, before.forked):
            suspect.since = self._not_before[stat.pid] = now

    def _forget(self, pid: int) -> None:
        self._all.pop(pid, None)
        self._not_before.pop(pid, None)
        self._changed.discard(pid)
