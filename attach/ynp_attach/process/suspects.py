"""Says which processes may have become Python since they were last looked at.

Nothing announces an exec. But starting Python takes page faults and CPU time. While the host's
count of faults stands still, nothing is read. Otherwise the CPU clocks, which cost a fraction of
what a file in /proc does, tell which processes to read again.
"""

import re
import sys
import time
from dataclasses import dataclass
from itertools import compress
from operator import ge

from ynp_attach.process.procfs import TICK_NS, Stat, peek, read_page

# Both are well under what the leanest Python takes to start.
_STARTUP_CPU_NS = 1_000_000
_STARTUP_FAULTS = 200
_MAX_READS = 16  # a round, whoever has waited longest first
_LONGEST_PAUSE = 60.0  # seconds
# Most forks exec at once. Until then one looks like its parent, and after vfork even has its stack.
FORK_GRACE = 0.03
_CPUCLOCK_SCHED = 2
_FAULTS = re.compile(rb"\npgfault (\d+)\n")
_GONE = sys.maxsize


@dataclass(slots=True)
class _Suspect:
    stat: Stat
    since: float  # when its program began, as far as we know
    read_at: float = 0.0


class Suspects:
    """A process is due at first, after an exec, and ever more rarely while it keeps running.

    That last is for one that loads Python as a library, or changes its user or its title.
    """

    def __init__(self) -> None:
        self._all: dict[int, _Suspect] = {}
        self._marks: dict[int, int] = {}  # by clock: the time at which to read the process again
        self._faults: int | None = None  # when the clocks were last read, if nothing was left over
        self._changed: set[int] = set()
        self._not_before: dict[int, float] = {}

    def add(self, stat: Stat) -> None:
        self._forget(stat.pid)
        born = stat.birth * TICK_NS / 1e9
        self._all[stat.pid] = _Suspect(stat, born)
        self._marks[_clock(stat.pid)], self._faults = 0, None
        self._changed.add(stat.pid)
        self._not_before[stat.pid] = born + FORK_GRACE * stat.forked

    def again(self, pid: int) -> None:
        """Make a process due after its next pause, even if it does not run."""
        if pid in self._all:
            self._changed.add(pid)

    def due(self) -> list[Stat]:
        """The processes to look at now, oldest first."""
        now = time.clock_gettime(time.CLOCK_BOOTTIME)
        self._catch_up(now)
        if not self._changed:
            return []
        due = [self._all[pid] for pid in self._changed if self._not_before[pid] <= now]
        for suspect in due:
            self._changed.remove(suspect.stat.pid)
            self._not_before[suspect.stat.pid] = now + min(now - suspect.since, _LONGEST_PAUSE)
        return sorted((suspect.stat for suspect in due), key=lambda stat: (stat.birth, stat.pid))

    def _catch_up(self, now: float) -> None:
        if len(self._all) > _MAX_READS:  # a few clocks cost less than the count of faults
            faults = _page_faults()
            if faults and self._faults and faults - self._faults < _STARTUP_FAULTS:
                return
            self._faults = faults
        ran = []
        for suspect, cpu_ns in self._ran():
            if cpu_ns == _GONE:
                self._forget(suspect.stat.pid)
            elif not suspect.read_at:
                self._read(suspect, cpu_ns, now)
            else:
                ran.append((suspect, cpu_ns))
        ran.sort(key=lambda pair: pair[0].read_at)
        for suspect, cpu_ns in ran[:_MAX_READS]:
            self._read(suspect, cpu_ns, now)
        if len(ran) > _MAX_READS:
            self._faults = None

    def _ran(self) -> list[tuple[_Suspect, int]]:
        """Those that have used enough CPU time since they were last read, with their clocks."""
        times: list[int] = []
        clocks = map(time.clock_gettime_ns, self._marks)
        while len(times) < len(self._marks):  # the loops over all of them run in C
            try:
                times.extend(clocks)
            except OSError:
                times.append(_GONE)
        moved = compress(zip(self._marks, times, strict=True), map(ge, times, self._marks.values()))
        return [(self._all[~(clock >> 3)], cpu_ns) for clock, cpu_ns in moved]

    def _read(self, suspect: _Suspect, cpu_ns: int, now: float) -> None:
        before = suspect.stat
        stat = peek(before.pid, before.birth)
        if not stat:
            self._forget(before.pid)
            return
        suspect.stat, suspect.read_at = stat, now
        self._marks[_clock(stat.pid)] = cpu_ns + _STARTUP_CPU_NS
        self._changed.add(stat.pid)
        if (stat.placement, stat.forked) != (before.placement, before.forked):
            suspect.since = self._not_before[stat.pid] = now

    def _forget(self, pid: int) -> None:
        self._all.pop(pid, None)
        self._marks.pop(_clock(pid), None)
        self._not_before.pop(pid, None)
        self._changed.discard(pid)


def _clock(pid: int) -> int:
    """As clock_getcpuclockid makes it."""
    return ~pid << 3 | _CPUCLOCK_SCHED


def _page_faults() -> int | None:
    """Of the whole host. A kernel may be built without the count."""
    found = _FAULTS.search(read_page("/proc/vmstat"))
    return int(found[1]) if found else None
