"""Bounds the sessions that nobody ends: the ended ones, and those whose client has gone."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ynpd.sessions.library import Library
from ynpd.sessions.reclaiming import Reclaimer
from ynpd.sessions.saving import rescue

if TYPE_CHECKING:
    from ynpd.sessions.registry import Registry
    from ynpd.sessions.session import Session

_log = logging.getLogger(__name__)

MAX_ENDED_SESSIONS = 2000
MAX_ENDED_BYTES = 256 << 20
UNWATCHED_SECONDS = 5.0

_KEPT_SHARE = 0.75  # making much room at once makes few snapshots
_RETRY_SECONDS = 60.0
_LONGEST_SLEEP_SECONDS = 3600.0


class Keeper:
    """Its thread begins with the first `wake`, and sleeps until the next thing is due."""

    def __init__(self, registry: "Registry", library: Library, buffer_limit: int) -> None:
        self._registry = registry
        self._library = library
        self._max_bytes = max(MAX_ENDED_BYTES, 2 * buffer_limit)
        self._lock = threading.Lock()
        self._working = threading.Lock()
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        self._watchers: Counter[str] = Counter()
        self._unwatched_since: dict[str, float] = {}
        self._retry_at = 0.0
        self._reclaimer = Reclaimer()

    def wake(self) -> None:
        with self._lock:
            if not self._thread:
                self._thread = threading.Thread(target=self._run, name="keeper", daemon=True)
                self._thread.start()
        self._wake.set()

    def reclaim(self, session: "Session") -> None:
        """See to it that the memory of a forgotten session goes back to the system."""
        self._reclaimer.add(session)
        self.wake()

    @contextmanager
    def watching(self, session: "Session") -> Iterator[None]:
        """Count a client as watching the session."""

        def count(change: int) -> None:
            with self._lock:
                self._watchers += Counter({session.id: change})
                self._unwatched_since.pop(session.id, None)
            if session.origin.while_watched:
                self.wake()

        count(1)
        try:
            yield
        finally:
            count(-1)

    def close(self) -> None:
        """Call this once the registry is closed. It waits for a snapshot that is under way."""
        self._wake.set()
        with self._working:
            pass

    def _run(self) -> None:
        while True:
            self._wake.clear()
            with self._working:
                if self._registry.closed:
                    return
                try:
                    pause = min(self._end_unwatched(), self._expire())
                    self._make_room()
                    pause = min(pause, self._reclaimer.tend())
                except Exception:
                    _log.exception("Tidying up the sessions failed")
                    pause = _RETRY_SECONDS
            self._wake.wait(min(pause, _LONGEST_SLEEP_SECONDS))

    def _end_unwatched(self) -> float:
        """Return the seconds until the next one is due."""
        now = time.monotonic()
        sessions = [s for s in self._registry.sessions() if s.origin.while_watched and not s.ending]
        with self._lock:
            self._unwatched_since = since = {
                session.id: self._unwatched_since.get(session.id, now)
                for session in sessions
                if not self._watchers[session.id]
            }
            left = {
                s: since[s.id] + (s.origin.patience or UNWATCHED_SECONDS) - now
                for s in sessions
                if s.id in since
            }
        for session, seconds in left.items():
            if seconds <= 0:
                session.end("its client went away")
        return min((seconds for seconds in left.values() if seconds > 0), default=math.inf)

    def _expire(self) -> float:
        """Return the seconds until the next one is due. A child's data stays with its parent."""
        now, expired, pause = time.time(), [], math.inf
        for session in self._registry.sessions():
            if ending := session.ending:
                left = ending.time_ns / 1e9 + session.settings.telemetry_limit - now
                if left > 0:
                    pause = min(pause, left)
                elif not session.parent or _unprofiled(session):
                    expired.append(session)
        # What a rule records is meant to pass. What a user has asked for is not.
        precious = [s for s in expired if not s.origin.rule and not _unprofiled(s)]
        kept = set(precious)
        if precious and time.monotonic() >= self._retry_at:
            members = (member for session in precious for member in session.members())
            kept = set(rescue(members, self._library, lambda head: head.id))
            self._retry_at = time.monotonic() + _RETRY_SECONDS * bool(kept)
        for session in expired:
            if session not in kept:
                self._registry.forget(session)
        return min(pause, _RETRY_SECONDS) if kept else pause

    def _make_room(self) -> None:
        """Those that profiled nothing go first, and then those that ended first."""
        ended = [(s.ending.time_ns, s) for s in self._registry.sessions() if s.ending]
        count, size = len(ended), sum(session.holdings.size_bytes for _, session in ended)
        if count <= MAX_ENDED_SESSIONS and size <= self._max_bytes:
            return
        ended.sort(key=lambda pair: (not _unprofiled(pair[1]), pair[0]))
        leaving = []
        for _, session in ended:
            if count <= MAX_ENDED_SESSIONS * _KEPT_SHARE and size <= self._max_bytes * _KEPT_SHARE:
                break
            count, size = count - 1, size - session.holdings.size_bytes
            leaving.append(session)
        self._evict(leaving)

    def _evict(self, sessions: Sequence["Session"]) -> None:
        rescue(sessions, self._library, lambda head: head.app_name)
        for session in sessions:
            if session.parent:
                session.parent.holdings.count_as_lost(session.holdings)
            self._registry.forget(session)


def _unprofiled(session: "Session") -> bool:
    """What the recorder holds is meant to pass."""
    return not any(member.holdings.profiled for member in session.members())
