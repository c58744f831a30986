"""Reports the processes that are new, at a cost that does not grow with those that are not."""

import os
import time
from collections.abc import Iterable

from ynp_attach.process.procfs import Stat, peek, read_page

_FEW_PIDS = 32  # trying this many costs about as much as listing /proc
_LIST_EVERY = 300.0  # seconds; a restored checkpoint, for one, chooses its own PIDs


def all_processes() -> list[Stat]:
    """Every live process but the kernel's own, oldest first."""
    return _processes(_listed())


class Census:
    """Begins with the processes that are there now counted as known."""

    def __init__(self) -> None:
        self._settled = self._last = _last_pid()
        self._births: dict[int, int | None] = dict.fromkeys(_listed())
        self._listed_at = time.monotonic()

    def newcomers(self) -> list[Stat]:
        """The processes that no earlier call has reported, oldest first."""
        # A PID is given out a moment before /proc shows its process, so each is tried twice.
        after, last = self._settled, _last_pid()
        self._settled, self._last = self._last, last
        overdue = time.monotonic() - self._listed_at > _LIST_EVERY
        if after == last and not overdue:
            return []
        pids: Iterable[int] = range(after + 1, last + 1)
        if overdue or not 0 < last - after <= _FEW_PIDS:
            listed, known = _listed(), self._births
            self._births = {pid: known[pid] for pid in listed if pid in known}
            self._listed_at = time.monotonic()
            pids = [pid for pid in listed if pid not in known or _between(after, pid, last)]
        found = [stat for stat in _processes(pids) if self._births.get(stat.pid) != stat.birth]
        self._births.update((stat.pid, stat.birth) for stat in found)
        return found


def _between(after: int, pid: int, last: int) -> bool:
    """PIDs are given out in a circle."""
    return after < pid <= last if after <= last else not last < pid <= after


def _last_pid() -> int:
    return int(read_page("/proc/loadavg").split()[-1])


def _listed() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdecimal()]  # noqa: PTH208 (slower)


def _processes(pids: Iterable[int]) -> list[Stat]:
    found = (stat for pid in pids if (stat := peek(pid)) and not stat.kernel_thread)
    return sorted(found, key=lambda stat: (stat.birth, stat.pid))
