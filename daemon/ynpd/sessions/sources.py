"""Finds the profile that a source names: a session, `pid:N`, a snapshot or an opened file."""

import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

from ynp.v1.view_pb2 import Selector
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.library import Library
from ynpd.sessions.registry import Registry

if TYPE_CHECKING:
    from ynpd.profile.selection import Selection
    from ynpd.sessions.session import Session

_KINDS = "A source is a session id, a snapshot id or pid:N."


class Sources:
    def __init__(self, registry: Registry, library: Library) -> None:
        self._registry = registry
        self._library = library
        self._files: dict[str, Path] = {}

    def add_file(self, path: Path) -> str:
        """Give a file an id. Only the process that embeds the daemon can: no RPC leads here."""
        source = f"file:{len(self._files)}"
        self._files[source] = path.absolute()
        return source

    def select(self, source: str, selector: Selector) -> "Selection":
        from ynpd.analysis.select import select
        from ynpd.profile.snapshot import read_snapshot

        if session := self._session(source):
            now_ns = None if session.ending else time.time_ns()
            return select(session.profile(), selector, now_ns)
        if path := self._files.get(source) or self._library.find(source):
            return select(read_snapshot(path), selector)
        raise Refusal(
            Reason.NOT_FOUND,
            f"There is no session or snapshot {source!r}.",
            "`ynp sessions` and `ynp snapshots` list them.",
        )

    def _session(self, source: str) -> "Session | None":
        kind, colon, value = source.partition(":")
        kind = kind.lower() if colon else ""
        if kind in ("app", "unit"):
            raise Refusal(Reason.INVALID_ARGUMENT, f"{kind}:NAME is not available yet.", _KINDS)
        if kind != "pid":
            return self._registry.find(source)
        if not re.fullmatch(r"[0-9]{1,10}", value):
            raise Refusal(Reason.INVALID_ARGUMENT, f"{value!r} is not a PID.", _KINDS)
        if session := self._registry.on_process(int(value)):
            return session
        cause = f"There is no session on process {value}."
        raise Refusal(Reason.NOT_FOUND, cause, f"Begin one with `ynp attach {value} sampling`.")
