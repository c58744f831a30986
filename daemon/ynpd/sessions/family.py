"""The sessions that one session's `children` option has begun."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from ynp_attach.process.info import ProcessInfo
from ynp_attach.process.procfs import Stat, peek
from ynpd.sessions.errors import Refusal

if TYPE_CHECKING:
    from ynpd.sessions.session import Session

_END_PATIENCE_SECONDS = 1.5
_SUCCESSION_SECONDS = 2.0  # for the next Python to start, once the root and all others have gone


# A child's values of these options. The parent follows all descendants, and saves for them.
PARENT_ONLY: dict[str, Any] = {"children": False, "periodic_perf": None, "on_exit": False}


class Family:
    """Grandchildren are children too, so it does not matter when a process between them exits."""

    def __init__(self) -> None:
        self.children: tuple[Session, ...] = ()  # replaced, never changed, so read without a lock
        self.sought = False
        self.has_descendants: Callable[[], bool] | None = None  # set once the search has begun
        self.missed = ""  # why a descendant has no session, if one has none
        self._missed: Stat | None = None
        self._listing = threading.Lock()
        self._commanding = threading.Lock()
        self._closed = False
        self._childless_since: float | None = None

    def add(self, child: "Session") -> None:
        with self._listing:
            self.children += (child,)

    def remove(self, child: "Session") -> None:
        with self._listing:
            self.children = tuple(each for each in self.children if each is not child)

    def living(self) -> list["Session"]:
        return [child for child in self.children if not child.ending]

    def has(self, process: Stat | ProcessInfo) -> bool:
        return any((each.pid, each.birth) == (process.pid, process.birth) for each in self.living())

    def miss(self, stat: Stat, cause: str) -> None:
        self._missed, self.missed = stat, f"Process {stat.pid} ({stat.name!r}) is left out: {cause}"

    def begin_afresh(self) -> None:
        """A recording that begins now does not miss a process that has gone, or has a session."""
        stat = self._missed
        if stat and (self.has(stat) or not peek(stat.pid, stat.birth)):
            self._missed, self.missed = None, ""

    @contextmanager
    def admitting(self) -> Iterator[bool]:
        """Hold commands back while a child is begun, so that it misses none. False if too late."""
        with self._commanding:
            yield not self._closed

    def command(self, command: Callable[["Session"], object], ended_too: bool = False) -> None:
        """Command the children all at once. One that has ended or is stuck fails nobody else."""

        def obey(child: "Session") -> None:
            with suppress(Refusal):
                command(child)

        with self._commanding:
            threads = [
                threading.Thread(target=obey, args=[child], daemon=True) for child in self.living()
            ]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            for child in self.children if ended_too else ():
                if child.ending:
                    obey(child)

    def goes_on(self) -> bool:
        """Whether there is anything left to follow, now that the root has exited."""
        if self.living() or not self.has_descendants:
            self._childless_since = None
            return True
        self._childless_since = self._childless_since or time.monotonic()
        recent = time.monotonic() - self._childless_since < _SUCCESSION_SECONDS
        return recent and self.has_descendants()

    def close(self, reason: str) -> None:
        with self._commanding:
            self._closed = True
        living = self.living()
        deadline = time.monotonic() + _END_PATIENCE_SECONDS
        for child in living:
            child.end(reason)
        for child in living:
            child.wait_ended(deadline - time.monotonic())
