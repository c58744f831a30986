"""Remembers the processes that a user has detached from, so that nothing attaches to them again."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ynp_attach.process.procfs import Stat, boot_id, peek
from ynpd.sessions.errors import Refusal
from ynpd.sessions.store import Store

if TYPE_CHECKING:
    from ynpd.sessions.session import Session

RULES = "rules"

_Entry = tuple[int, int, str]  # PID, birth, and who keeps off: RULES or a parent session's id


class Detached:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._entries: frozenset[_Entry] = frozenset()

    def restore(self) -> None:
        self._entries = self._store.read_detached(_parse) or frozenset()

    def bars(self, stat: Stat, seeker: str) -> bool:
        return (stat.pid, stat.birth, seeker) in self._entries

    def add(self, session: "Session") -> None:
        """A private session is nobody else's business, so its end keeps no rule off."""
        living = [member for member in session.members() if not member.ending]
        added = {(each.pid, each.birth, RULES) for each in living if each.origin.shared}
        if session.parent:
            added.add((session.pid, session.birth, session.parent.id))
        if added:
            with self._lock, suppress(Refusal):  # a full disk must not keep anyone from detaching
                self._entries = frozenset(e for e in self._entries | added if peek(e[0], e[1]))
                content = {"boot": boot_id(), "processes": sorted(self._entries)}
                self._store.write_detached(session.id, content)


def _parse(content: Any) -> frozenset[_Entry]:
    entries = content["processes"] if content["boot"] == boot_id() else ()
    return frozenset((pid, birth, seeker) for pid, birth, seeker in entries)
