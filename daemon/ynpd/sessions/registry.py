"""The daemon's sessions: begins them, finds them, and bounds the ended ones."""

import logging
import re
import resource
import threading
import time
from collections.abc import Iterator, Mapping
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from ynp.v1 import library_pb2, process_pb2
from ynpd.profile.errors import ProfileError
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.library import Library
from ynpd.sessions.processes import list_processes, open_target
from ynpd.sessions.settings import SessionSettings

if TYPE_CHECKING:
    from ynpd.sessions.session import Session

_log = logging.getLogger(__name__)

MAX_ENDED_SESSIONS = 32
_MAX_ENDED_BYTES = 256 << 20
_SHUTDOWN_PATIENCE_SECONDS = 2.0


class Registry:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._lock = threading.Lock()  # never held while a target or the disk is used
        self._sessions: dict[str, Session] = {}  # oldest first
        self._closed = False
        self._evicting = threading.Lock()

    def attach(
        self,
        pid: int,
        defaults: SessionSettings,
        options: Mapping[str, Any],
        *,
        shared: bool,
        wait: float,
    ) -> "Session":
        """Begin a session, or if `shared`, join the one that was begun so on this process."""
        from ynpd.sessions.session import Session  # loads NumPy, which a dump does without

        _raise_open_file_limit()
        target = open_target(pid, wait)
        with self._lock:
            joined = self._shared_session(pid, target.info.birth) if shared else None
            session = joined
            if not session and not self._closed:
                session = Session(target, defaults, self._library, shared, self._evict)
                self._sessions[session.id] = session
        if joined or not session:
            target.close()
        if not session:
            raise Refusal(Reason.WRONG_STATE, "The daemon is stopping.", "Start it again.")
        try:
            session.configure(options if joined else {"sampling": defaults.sampling, **options})
        except Refusal:
            if not joined:
                self.detach(session, discard=True)
            raise
        return session

    def detach(self, session: "Session", *, discard: bool) -> library_pb2.Snapshot | None:
        if not discard:
            return session.detach()
        with self._lock:
            self._sessions.pop(session.id, None)
        session.end("detached")
        session.wait_ended()
        return None

    def sessions(self) -> list["Session"]:
        with self._lock:
            return list(self._sessions.values())

    def find(self, session_id: str) -> "Session | None":
        return self._sessions.get(session_id)

    def get(self, session_id: str) -> "Session":
        """Find a session by its id, or as `pid:N`."""
        by_pid = re.fullmatch(r"pid:([0-9]{1,9})", session_id, re.IGNORECASE)
        if session := self.on_process(int(by_pid[1])) if by_pid else self.find(session_id):
            return session
        cause = f"There is no session {session_id!r}."
        raise Refusal(Reason.NOT_FOUND, cause, "`ynp sessions` lists the sessions.")

    def on_process(self, pid: int) -> "Session | None":
        """Of the sessions on the last process with this PID: live, then shared, then newest."""
        return max(
            (session for session in self.sessions() if session.pid == pid),
            key=lambda session: (
                session.birth,
                not session.ending,
                session.shared,
                session.start_ns,
            ),
            default=None,
        )

    def processes(self) -> Iterator[process_pb2.ProcessEntry]:
        for entry, birth in list_processes():
            session = self.on_process(entry.pid)
            if session and session.birth == birth and not session.ending:
                entry.session_id = session.id
                entry.recorded_since.FromNanoseconds(session.start_ns)
            yield entry

    def close(self, *, save: bool) -> None:
        """End every session, and save what no snapshot holds yet. A stuck one is left behind."""
        with self._lock:
            self._closed = True
            sessions = list(self._sessions.values())
        deadline = time.monotonic() + _SHUTDOWN_PATIENCE_SECONDS
        for session in sessions:
            session.end("the daemon stopped")
        for session in sessions:
            session.wait_ended(deadline - time.monotonic())
        with self._evicting:
            lost = sum(not _rescue(session) for session in sessions if save)
        if lost:
            cause = f"The recordings of {lost} of {len(sessions)} sessions were not saved."
            raise Refusal(Reason.STORAGE, cause, "The lines above say why.")

    def _shared_session(self, pid: int, birth: int) -> "Session | None":
        for session in self._sessions.values():
            if (
                session.shared
                and not session.ending
                and (session.pid, session.birth) == (pid, birth)
            ):
                return session
        return None

    def _evict(self) -> None:
        """Forget the sessions that ended first, after saving what no snapshot holds yet."""
        with self._evicting:
            if self._closed:
                return
            ended = [(each.ending.time_ns, each) for each in self.sessions() if each.ending]
            held_bytes = 0
            for newer, (_, session) in enumerate(sorted(ended, key=itemgetter(0), reverse=True)):
                held_bytes += session.held_bytes()
                if newer >= MAX_ENDED_SESSIONS or held_bytes > _MAX_ENDED_BYTES:
                    _rescue(session)
                    with self._lock:
                        self._sessions.pop(session.id, None)


def _rescue(session: "Session") -> bool:
    try:
        if snapshot := session.save_unsaved():
            _log.info("saved session %s as %r", session.id, snapshot.name)
    except (Refusal, ProfileError) as error:
        _log.error("could not save session %s: %s", session.id, error.cause)
        return False
    return True


def _raise_open_file_limit() -> None:
    """A sampler keeps /proc files open for every thread of its target.

    This waits for an attach so that a program launched beside an embedded daemon inherits nothing.
    """
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
