"""The list of the daemon's sessions, and the ways to find one in it."""

import re
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ynp.v1 import process_pb2
from ynp_attach.process.procfs import boot_id
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.processes import list_processes

if TYPE_CHECKING:
    from ynpd.sessions.session import Session

_LOCK_PATIENCE_SECONDS = 1.0


class Roster:
    def __init__(self) -> None:
        self._lock = threading.Lock()  # never held while a target or the disk is used
        self._sessions: dict[str, Session] = {}  # oldest first

    def healthy(self) -> bool:
        """Whether calls can still get at the sessions."""
        if free := self._lock.acquire(timeout=_LOCK_PATIENCE_SECONDS):
            self._lock.release()
        return free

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
        boot = boot_id()
        return max(
            (session for session in self.sessions() if session.pid == pid),
            key=lambda session: (
                session.origin.boot == boot,
                session.birth,
                not session.ending,
                session.origin.shared,
                session.origin.start_ns,
            ),
            default=None,
        )

    def processes(self, parent: int = 0) -> Iterator[process_pb2.ProcessEntry]:
        for entry, birth in list_processes(parent):
            session = self.on_process(entry.pid)
            if session and session.birth == birth and not session.ending:
                entry.session_id = session.id
                entry.recorded_since.FromNanoseconds(session.origin.start_ns)
            yield entry

    def _shared_session(self, pid: int, birth: int) -> "Session | None":
        """One that a shared parent began beside another takes its place when that has ended."""
        spare = None
        for session in list(self._sessions.values()):
            if (session.pid, session.birth) == (pid, birth) and not session.ending:
                if session.origin.shared:
                    return session
                if not spare and session.head.origin.shared:
                    spare = session
        return spare
