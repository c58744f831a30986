"""Finds the profile that a source names: sessions, a snapshot or an opened file."""

import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING

from ynp.v1 import common_pb2
from ynp.v1.view_pb2 import Selector
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.heap import files as heap_files
from ynpd.sessions.library import Library
from ynpd.sessions.recent import RecentSnapshot
from ynpd.sessions.registry import Registry
from ynpd.sessions.rules import unit_names
from ynpd.sessions.saving import merged_profile

if TYPE_CHECKING:
    from ynp.v1.snapshot_pb2 import SnapshotManifest
    from ynpd.profile.model import Profile, Recording
    from ynpd.profile.selection import Selection
    from ynpd.sessions.session import Session

_KINDS = "A source is a session id, a snapshot id, pid:N, app:NAME or unit:NAME."
_MAX_LISTED = 10
_OF_THREADS = (common_pb2.RECORDING_SAMPLING, common_pb2.RECORDING_RECORDER)
_OWN_VIEWS = {
    common_pb2.RECORDING_ALLOC: "allocations",
    common_pb2.RECORDING_EXCEPTIONS: "exceptions",
    common_pb2.RECORDING_PROBES: "probes",
}


class Sources:
    def __init__(self, registry: Registry, library: Library) -> None:
        self._registry = registry
        self._library = library
        self._recent = RecentSnapshot()
        self._files: dict[str, Path] = {}

    def add_file(self, path: Path) -> str:
        """Give a file an id. Only the process that embeds the daemon can: no RPC leads here."""
        source = f"file:{len(self._files)}"
        self._files[source] = path.absolute()
        return source

    def select(self, source: str, selector: Selector, traced: bool = True) -> "Selection":
        """Select for a view of time, which may be `traced` or else must be sampled."""
        return self.select_with_profile(source, selector, traced)[1]

    def select_with_profile(
        self, source: str, selector: Selector, traced: bool = True
    ) -> tuple["Profile", "Selection"]:
        from ynpd.analysis.choice import Purpose
        from ynpd.analysis.select import select

        if selector.measure or selector.data in _OWN_VIEWS:
            view = _OWN_VIEWS.get(selector.data, "allocations")
            cause = f"This view shows where time went, which {view} do not tell."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, f"Use the view `{view}`.")
        wanted = set(common_pb2.Recording.values()) - set(_OWN_VIEWS)
        profile, now_ns = self.profile(source, wanted, selector.hosts)
        selector = self.with_default_filters(source, selector)
        purpose = Purpose.STACKS if traced else Purpose.SAMPLES
        return profile, select(profile, selector, now_ns, purpose)

    def select_of(
        self, data: "Recording", source: str, selector: Selector
    ) -> tuple["Profile", "Selection"]:
        """Select for the view of allocations, exceptions or probes."""
        from ynpd.analysis.ranges import has_range
        from ynpd.analysis.select import select

        if selector.data not in (data, common_pb2.RECORDING_UNSPECIFIED):
            cause = f"The view `{_OWN_VIEWS[data]}` shows no other data."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Select no data, or use another view.")
        selector = copy(self.with_default_filters(source, selector))
        selector.data = data
        # Samples tell when the source ends, and which threads were still there.
        more = _OF_THREADS if has_range(selector) or selector.HasField("live") else ()
        profile, now_ns = self.profile(source, {data, *more}, selector.hosts)
        return profile, select(profile, selector, now_ns)

    def with_default_filters(self, source: str, selector: Selector) -> Selector:
        """Several sessions have default filters only if they all have the same."""
        defaults = {session.settings.filters for session in self._sessions(source)}
        if selector.filters or selector.unfiltered or len(defaults) != 1:
            return selector
        whole = copy(selector)
        for kind, _, patterns in (rule.partition("=") for rule in defaults.pop()):
            whole.filters.add(include=kind == "include", patterns=patterns)
        return whole

    def profile(
        self, source: str, wanted: "Collection[Recording] | None" = None, hosts: Sequence[str] = ()
    ) -> tuple["Profile", int | None]:
        """Unpack the wanted recordings, or all. Also return the time, if the source is live."""
        from ynpd.analysis.hosts import on_hosts

        if sessions := self._sessions(source):
            now_ns = None if all(session.ending for session in sessions) else time.time_ns()
            return on_hosts(merged_profile(sessions, wanted), hosts), now_ns
        if path := self._files.get(source) or self._library.open(source):
            profile = self._recent.read(path, wanted)
            if not profile.holds_anything:
                heap_files.refuse_if_heap_only(path)
            return on_hosts(profile, hosts), None
        raise _unknown(source)

    def heap_file(self, source: str) -> Path:
        """The memory snapshot that a source is or, for sessions, the latest of their processes."""
        if sessions := self._named_sessions(source):
            return heap_files.latest_of([each.process for each in sessions], self._library, source)
        if path := self._files.get(source) or self._library.find(source):
            return heap_files.checked(path)
        raise _unknown(source)

    def whole_with_heap(
        self, source: str, selector: Selector
    ) -> "tuple[SnapshotManifest, Iterator[bytes]] | None":
        """The manifest and content of the source, if it is a memory snapshot. None is ever cut."""
        if self._named_sessions(source):
            return None
        path = self._files.get(source) or self._library.find(source)
        if not path or not (manifest := heap_files.manifest_with_heap(path)):
            return None
        if any(field.name != "unfiltered" for field, _ in selector.ListFields()):
            raise Refusal(
                Reason.INVALID_ARGUMENT,
                "A memory snapshot is saved only whole: selectors cannot apply to its heap.",
                "Leave them out, or export to another format.",
            )
        return manifest, heap_files.content(path)

    def _sessions(self, source: str) -> list["Session"]:
        """The sessions that a source stands for. None does if it may be a snapshot's id."""
        named = self._named_sessions(source)
        return list(dict.fromkeys(member for each in named for member in each.members()))

    def _named_sessions(self, source: str) -> list["Session"]:
        kind, colon, value = source.partition(":")
        match kind.lower() if colon else "":
            case "app":
                found = self._named("application", value, lambda each: (each.app_name,))
            case "unit":
                found = self._named("unit", value, lambda each: unit_names(each.process.unit))
            case "pid":
                found = [self._on_process(value)]
            case _:
                found = [session] if (session := self._registry.find(source)) else []
        return found

    def _named(
        self, kind: str, name: str, names_of: Callable[["Session"], tuple[str, ...]]
    ) -> list["Session"]:
        names = {session: names_of(session) for session in self._registry.sessions()}
        if found := [session for session in names if name in names[session]]:
            return found
        known = sorted({repr(each[0]) for each in names.values() if each})
        listed = ", ".join(known[:_MAX_LISTED]) + " and more" * (len(known) > _MAX_LISTED)
        raise Refusal(
            Reason.NOT_FOUND,
            f"No session is on the {kind} {name!r}.",
            f"Use one of {listed}." if known else "`ynp sessions` lists the sessions.",
        )

    def _on_process(self, pid: str) -> "Session":
        if not re.fullmatch(r"[0-9]{1,10}", pid):
            raise Refusal(Reason.INVALID_ARGUMENT, f"{pid!r} is not a PID.", _KINDS)
        if session := self._registry.on_process(int(pid)):
            return session
        cause = f"There is no session on process {pid}."
        raise Refusal(Reason.NOT_FOUND, cause, f"Begin one with `ynp attach {pid} sampling`.")


def _unknown(source: str) -> Refusal:
    return Refusal(
        Reason.NOT_FOUND,
        f"There is no session or snapshot {source!r}.",
        "`ynp sessions` and `ynp snapshots` list them.",
    )
