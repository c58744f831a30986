"""Which session has the agent of each process. An agent serves one at a time."""

from collections.abc import Hashable

from ynpd.sessions.errors import Reason, Refusal


class Claims:
    """It spares a target the load that its agent would refuse, and can name the other session."""

    def __init__(self) -> None:
        self._holders: dict[Hashable, str] = {}

    def take(self, pid: int, birth: int, session_id: str) -> None:
        holder = self._holders.setdefault((pid, birth), session_id)
        if holder != session_id:
            raise Refusal(
                Reason.WRONG_STATE,
                f"Session {holder} is using the agent in process {pid}.",
                "Record in that session, or stop its tracing, alloc, exceptions and probes first.",
            )

    def release(self, pid: int, birth: int, session_id: str) -> None:
        if self._holders.get((pid, birth)) == session_id:
            self._holders.pop((pid, birth), None)
