"""The one thread that looks for processes to attach to, for every search that there is."""

import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Protocol

from ynp_attach.cpython.builds import Verdicts
from ynp_attach.cpython.runtime import Unsettled
from ynp_attach.errors import NoSuchProcess, NotRunning
from ynp_attach.process.census import Census, all_processes
from ynp_attach.process.info import is_interpreter_name
from ynp_attach.process.procfs import Stat
from ynp_attach.process.suspects import FORK_GRACE, Suspects
from ynp_attach.target import Target
from ynpd.sessions.errors import Reason, Refusal, refusing_attach_errors
from ynpd.sessions.processes import open_process

_log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 0.5  # then a look that is stuck goes on by itself
_REPORTS_REMEMBERED = 256
_VERDICTS_LAST_SECONDS = 60.0  # an inode may come to stand for another file


class Search(Protocol):
    @property
    def period(self) -> float | None:
        """The seconds from one round to the next, or None when the search is over."""

    def notice(self, processes: Sequence[Stat]) -> Sequence[Stat]:
        """Return those of some new processes that are worth watching."""

    def wants(self, stat: Stat) -> bool:
        """Whether to look at a watched process now. This must not wait for it."""

    def accepts(self, target: Target) -> bool:
        """Asked before the target's memory is opened, and again afterwards."""

    def take(self, target: Target) -> None:
        """Begin a session, or close the target and raise Refusal."""

    def report(self, stat: Stat, cause: str) -> None: ...


@dataclass(eq=False)
class _Watch:
    search: Search
    looked_at: float
    suspects: Suspects = field(default_factory=Suspects)
    looking: threading.Lock = field(default_factory=threading.Lock)
    busy: set[int] = field(default_factory=set)
    reported: deque[str] = field(default_factory=lambda: deque(maxlen=_REPORTS_REMEMBERED))


class Finder:
    """Its thread lives only while there is a search."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # never held while a target's memory is read
        self._wake = threading.Event()
        self._watches: list[_Watch] = []
        self._census: Census | None = None
        self._verdicts: dict[int, Verdicts] = defaultdict(dict)
        self._verdicts_since = time.monotonic()

    def add(self, search: Search, *, wait: bool) -> None:
        """Begin a search. With `wait`, return once the processes of this moment are dealt with."""
        watch = _Watch(search, time.monotonic() if wait else 0.0)
        with self._lock:
            if not self._census:
                self._census = Census()
                threading.Thread(target=self._run, name="finder", daemon=True).start()
            present = search.notice(all_processes())
            for stat in present:
                watch.suspects.add(stat)
            self._watches.append(watch)
        if wait:
            time.sleep(FORK_GRACE * any(stat.forked for stat in present))
            self._look(watch)
        self.wake()

    def searches(self) -> list[Search]:
        return [watch.search for watch in self._watches]

    def wake(self) -> None:
        """Call this when a search's period has changed."""
        self._wake.set()

    def catch_up(self) -> None:
        """Tell every search of the processes that are new."""
        with self._lock:
            if self._census and (newcomers := self._census.newcomers()):
                for watch in self._watches:
                    for stat in watch.search.notice(newcomers):
                        watch.suspects.add(stat)

    def _run(self) -> None:
        while True:
            self._wake.clear()
            with self._lock:
                periods = {w: period for w in self._watches if (period := w.search.period)}
                self._watches = list(periods)
                if not periods:
                    self._census = None
                    return
            now = time.monotonic()
            soonest = min(watch.looked_at + period for watch, period in periods.items())
            if soonest <= now or not self._wake.wait(soonest - now):
                # Those that are nearly due come along, so that searches share their wake-ups.
                now = time.monotonic()
                self._round([w for w, period in periods.items() if w.looked_at + period / 2 <= now])

    def _round(self, watches: Sequence[_Watch]) -> None:
        now = time.monotonic()
        for watch in watches:
            watch.looked_at = now
        if now - self._verdicts_since > _VERDICTS_LAST_SECONDS:
            self._verdicts, self._verdicts_since = defaultdict(dict), now
        try:
            self.catch_up()
            for watch in watches:
                self._look(watch)
        except (OSError, RuntimeError) as error:  # out of descriptors or threads, for now
            _log.error("cannot look for new processes: %s", error)

    def _look(self, watch: _Watch) -> None:
        with watch.looking:
            with self._lock:
                due = watch.suspects.due()
            for stat in due:
                if stat.pid in watch.busy:
                    self._again(watch, stat)
                elif watch.search.wants(stat):
                    look = threading.Thread(target=self._examine, args=[watch, stat], daemon=True)
                    look.start()
                    look.join(_PATIENCE_SECONDS)

    def _examine(self, watch: _Watch, stat: Stat) -> None:
        watch.busy.add(stat.pid)
        try:
            with refusing_attach_errors(), suppress(NoSuchProcess, NotRunning):
                self._try(watch.search, stat)
        except Unsettled:
            self._again(watch, stat)
        except Refusal as refusal:
            if refusal.reason in (Reason.LIMIT_EXCEEDED, Reason.INVALID_ARGUMENT):
                self._again(watch, stat)  # there may be room later, or a file mended
            # Of a process that we may not read, only the name tells whether it matters.
            matters = refusal.reason is not Reason.ACCESS_DENIED or is_interpreter_name(stat.name)
            if matters and refusal.cause not in watch.reported:
                watch.reported.append(refusal.cause)
                watch.search.report(stat, refusal.cause)
        finally:
            watch.busy.discard(stat.pid)

    def _try(self, search: Search, stat: Stat) -> None:
        with ExitStack() as unless_taken:
            target = unless_taken.enter_context(Target(open_process(stat.pid, stat.birth)))
            if not search.accepts(target):
                return
            # By user: a verdict comes from memory that a process can forge.
            verdicts = self._verdicts[target.process.status().uids[0]]
            if not target.resolve(verdicts) or not search.accepts(target):
                return
            unless_taken.pop_all()
        search.take(target)

    def _again(self, watch: _Watch, stat: Stat) -> None:
        with self._lock:
            watch.suspects.again(stat.pid)
