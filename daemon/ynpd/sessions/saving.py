"""Reads and saves several sessions as one profile."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import partial
from typing import IO, TYPE_CHECKING

from ynp.v1 import library_pb2
from ynpd.profile.errors import ProfileError
from ynpd.sessions.errors import Refusal
from ynpd.sessions.library import Library

if TYPE_CHECKING:
    from ynp.v1.heap_pb2 import HeapSummary
    from ynpd.profile.model import Profile, Recording
    from ynpd.sessions.session import Session

    WriteHeap = Callable[[IO[bytes]], HeapSummary]

_log = logging.getLogger(__name__)


def merged_profile(
    sessions: Sequence["Session"], wanted: "Collection[Recording] | None" = None
) -> "Profile":
    """Of exactly these sessions, named after the first."""
    from ynpd.profile.combine import combine

    holding = [s for s in sessions if s is sessions[0] or not (s.ending and s.holdings.empty)]
    return combine([(session.origin.process, session.own_profile(wanted)) for session in holding])


def save(
    sessions: Sequence["Session"], library: Library, write_heap: "WriteHeap | None" = None
) -> library_pb2.Snapshot:
    at_rest = [(each, each.holdings.extent()) for each in sessions if not each.is_profiling()]
    name_format = sessions[0].settings.snapshot_name_format
    if write_heap:
        write = partial(_write_with_heap, sessions, write_heap)
        snapshot = library.add(sessions[0].process, name_format, write)
    else:
        snapshot = library.save(merged_profile(sessions), name_format)
    sessions[0].log.info(f"Saved the snapshot {snapshot.name}.")
    for session, extent in at_rest:
        if session.holdings.saved != extent:
            session.holdings.saved = extent
            session.try_to_remember()
    return snapshot


def _write_with_heap(
    sessions: Sequence["Session"], write_heap: "WriteHeap", file: IO[bytes]
) -> None:
    """The heap comes first: the profile then covers its moment, and takes no memory meanwhile."""
    from ynpd.profile.snapshot import write_snapshot

    summary = write_heap(file)
    with open(file.fileno(), "r+b", closefd=False) as begun:
        write_snapshot(merged_profile(sessions), begun, summary)


def rescue(
    sessions: Iterable["Session"], library: Library, key: Callable[["Session"], Hashable]
) -> list["Session"]:
    """Save what no snapshot holds yet, in one snapshot for each key and name format.

    Return the sessions that failed.
    """
    groups = defaultdict(list)
    for session in sessions:
        head = session.head
        groups[key(head), head.settings.snapshot_name_format].append(session)
    failed = []
    for group in groups.values():
        # The first names the snapshot, and a member that a rule began may be older than its head.
        group.sort(key=lambda session: session.parent is not None)
        try:
            if any(session.holdings.unsaved for session in group):
                _log.info("saved session %s as %r", group[0].id, save(group, library).name)
        except (Refusal, ProfileError) as error:
            _log.error("could not save session %s: %s", group[0].id, error.cause)
            failed += group
    return failed
