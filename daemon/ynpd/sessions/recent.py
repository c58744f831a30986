"""Keeps the snapshot last read for a while, since one view of it is seldom the last."""

import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ynpd.sessions.snapshot_files import version_of

if TYPE_CHECKING:
    from ynpd.profile.model import Profile, Recording

_KEEP_SECONDS = 60


class RecentSnapshot:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: tuple[object, Profile] | None = None
        self._timer: threading.Timer | None = None

    def read(self, path: Path, wanted: "Collection[Recording] | None") -> "Profile":
        from ynpd.profile.snapshot import read_snapshot

        key: object = object()  # equal to no other: reading will say what is wrong with the file
        with suppress(OSError):
            key = path, version_of(path), wanted and frozenset(wanted)
        if not (kept := self._kept) or kept[0] != key:
            self._kept = kept = None  # or both would be in memory
            kept = key, read_snapshot(path, wanted)
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._kept = kept
            self._timer = threading.Timer(_KEEP_SECONDS, self._forget)
            self._timer.daemon = True
            self._timer.start()
        return kept[1]

    def _forget(self) -> None:
        self._kept = None
