"""The folder of snapshots.

The files are the only record. An id is a digest of a file's name, and is looked up among the names
that are there, so it cannot lead anywhere else. Its last digits come from the time of capture: when
a name is used again, the old id does not stand for the new snapshot.
"""

import copy
import glob
import hashlib
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import IO, TYPE_CHECKING

from ynp.v1 import common_pb2, library_pb2
from ynpd.sessions import durable
from ynpd.sessions.analyst import Analyst
from ynpd.sessions.errors import Reason, Refusal, refusing_os_errors
from ynpd.sessions.naming import safe_name, snapshot_stem
from ynpd.sessions.retention import Retention
from ynpd.sessions.snapshot_files import Version, check_regular, describe, version_of

if TYPE_CHECKING:
    from ynpd.profile.model import Profile

SUFFIX = ".ynp"

_APP_NAME = "{app_name}"
_NAME_DIGITS = 12
_TIME_DIGITS = 4
_ID_DIGITS = _NAME_DIGITS + _TIME_DIGITS
_LOOK_SECONDS = 1.0
_CHECK_FOLDER = "Check the folder, or choose another with the daemon's dir= option."


class Library:
    def __init__(
        self, folder: Path, keep_size: int | None = None, keep_age: float | None = None
    ) -> None:
        self._folder = str(folder)
        self._root = Path(*takewhile(lambda part: _APP_NAME not in part, folder.parts))
        self.retention = Retention(self._root, keep_size, keep_age)
        self._changed = threading.Condition()
        self._changes = 0
        self._known: dict[Path, tuple[Version, library_pb2.Snapshot]] = {}
        self._analysing: dict[Path, Version] = {}
        self._analyst = Analyst(self._adopt, self._analysed)

    def prepare(self) -> None:
        """Fail now if snapshots cannot be saved, and tidy up after a daemon that was killed."""
        with refusing_os_errors(f"save snapshots in {self._root}", _CHECK_FOLDER):
            durable.check_writable(self._root)
            for folder in self._folders():
                durable.remove_abandoned(folder)

    def save(self, profile: "Profile", name_format: str) -> library_pb2.Snapshot:
        from ynpd.profile.snapshot import write_snapshot

        return self.add(profile.processes[0], name_format, partial(write_snapshot, profile))

    def add(
        self, process: common_pb2.Process, name_format: str, write: Callable[[IO[bytes]], object]
    ) -> library_pb2.Snapshot:
        """Have `write` fill a new snapshot, which is named for the process."""
        folder = Path(self._folder.replace(_APP_NAME, safe_name(process.app_name)))
        stem = snapshot_stem(name_format, process.app_name, process.pid, datetime.now())
        remedy = "Free some space or fix the folder, then try again. The session keeps its data."
        begun_ns = time.time_ns()
        with refusing_os_errors(f"save a snapshot in {folder}", remedy):
            path = durable.create_file(folder, stem, SUFFIX, write)
            snapshot = self._read(path)  # not kept: retention may delete it before anyone looks
            self.retention.saved(path, begun_ns)
        self._announce()
        return snapshot

    def snapshots(self) -> list[library_pb2.Snapshot]:
        """Oldest first."""
        found = []
        for path in self._files():
            with suppress(FileNotFoundError):  # removed since the folder was read
                found.append(self._describe(path))
        return sorted(found, key=lambda each: (each.create_time.ToNanoseconds(), each.name))

    def with_heaps(self) -> Iterator[Path]:
        """The memory snapshots, newest first."""
        by_digest = self._by_digest()
        for snapshot in reversed(self.snapshots()):
            if snapshot.heap_objects and (path := self._find(snapshot.id, by_digest)):
                yield path

    def watch(
        self, cancelled: threading.Event
    ) -> Iterator[tuple[list[library_pb2.Snapshot], list[str]]]:
        """Yield every snapshot, then those that are new or changed and the ids that are gone."""
        told: dict[str, library_pb2.Snapshot] | None = None
        while not cancelled.is_set():
            changes = self._changes
            now = {snapshot.id: snapshot for snapshot in self.snapshots()}
            if now != told:
                fresh = [each for each in now.values() if not told or told.get(each.id) != each]
                yield fresh, [gone for gone in told or () if gone not in now]
                told = now
            with self._changed:  # others change the folder too, and may be on another host
                if changes == self._changes:
                    self._changed.wait(_LOOK_SECONDS)

    def find(self, snapshot_id: str) -> Path | None:
        if path := self._find(snapshot_id, self._by_digest()):
            with suppress(FileNotFoundError):
                check_regular(path)
        return path

    def open(self, snapshot_id: str) -> Path | None:
        """Find a snapshot to read, and have it analysed if this is its first opening."""
        if path := self.find(snapshot_id):
            with suppress(FileNotFoundError):
                self._begin_analysis(path, again=False)
        return path

    def analyse(self, snapshot_id: str, cancelled: threading.Event) -> library_pb2.Snapshot:
        """Analyse it unless it is ready, even if that failed before, and wait for the outcome."""
        path = self._get(snapshot_id, self._by_digest())
        with refusing_os_errors(f"read {path}", _CHECK_FOLDER):
            self._begin_analysis(path, again=True)
            with self._changed:
                while path in self._analysing and not cancelled.is_set():
                    self._changed.wait(_LOOK_SECONDS)
            snapshot = self._describe(path)
        if snapshot.error:
            raise Refusal(Reason.BAD_SNAPSHOT, snapshot.error, "The file is kept as it was.")
        return snapshot

    def delete(self, snapshot_ids: Iterable[str]) -> list[library_pb2.Snapshot]:
        """If an id is unknown, delete nothing."""
        by_digest, deleted = self._by_digest(), []
        for path in [self._get(each, by_digest) for each in dict.fromkeys(snapshot_ids)]:
            with refusing_os_errors(f"delete {path}", _CHECK_FOLDER), self._changed:
                deleted.append(self._describe(path))
                path.unlink()
                self._announce()
        return deleted

    def download(self, snapshot_id: str, piece_bytes: int) -> Iterator[bytes]:
        path = self._get(snapshot_id, self._by_digest())
        with refusing_os_errors(f"read {path}", _CHECK_FOLDER):
            check_regular(path)
            with path.open("rb") as file:
                yield from iter(partial(file.read, piece_bytes), b"")

    def close(self) -> None:
        self._analyst.close()

    def _by_digest(self) -> dict[str, Path]:
        return {self._name_digest(path): path for path in self._files()}

    def _find(self, snapshot_id: str, by_digest: Mapping[str, Path]) -> Path | None:
        if path := by_digest.get(snapshot_id[:_NAME_DIGITS]):
            with suppress(FileNotFoundError):
                snapshot = self._describe(path)
                # A file that has gone bad has lost its time, and should still give its error.
                if snapshot.id == snapshot_id or (
                    snapshot.error and len(snapshot_id) == _ID_DIGITS
                ):
                    return path
        return None

    def _get(self, snapshot_id: str, by_digest: Mapping[str, Path]) -> Path:
        if path := self._find(snapshot_id, by_digest):
            return path
        cause = f"There is no snapshot {snapshot_id[:100]!r}."
        raise Refusal(Reason.NOT_FOUND, cause, "`ynp snapshots` lists the snapshots.")

    def _begin_analysis(self, path: Path, *, again: bool) -> None:
        with self._changed:
            if again:
                self._known.pop(path, None)
            if self._describe(path).status == library_pb2.SNAPSHOT_STATUS_NEW:
                self._analysing[path] = version_of(path)
                self._analyst.add(path)
                self._announce()

    def _adopt(self, path: Path, analysed: Path) -> None:
        """A file that was deleted or replaced meanwhile stays so."""
        with self._changed, suppress(FileNotFoundError), self.retention.rewriting(path):
            if version_of(path) == self._analysing[path]:
                shutil.copystat(path, analysed)  # its age stays, for retention
                durable.put_in_place(analysed, path)

    def _analysed(self, path: Path, failure: str) -> None:
        with self._changed:
            version = self._analysing.pop(path)
            with suppress(FileNotFoundError):
                if failure and version_of(path) == version:
                    failed = self._describe(path)
                    failed.status, failed.error = library_pb2.SNAPSHOT_STATUS_FAILED, failure
                    self._known[path] = version, failed
            self._announce()

    def _announce(self) -> None:
        with self._changed:
            self._changes += 1
            self._changed.notify_all()

    def _folders(self) -> list[Path]:
        pattern = glob.escape(self._folder).replace(_APP_NAME, "*")
        return list(map(Path, glob.glob(f"{pattern}/")))  # noqa: PTH207 (the pattern is absolute)

    def _files(self) -> list[Path]:
        """List them, and forget those that are gone."""
        with refusing_os_errors(f"list the snapshots in {self._root}", _CHECK_FOLDER):
            paths = [path for folder in self._folders() for path in folder.iterdir()]
        with self._changed:
            self._known = {path: self._known[path] for path in paths if path in self._known}
        return [path for path in paths if path.suffix.lower() == SUFFIX]

    def _name_digest(self, path: Path) -> str:
        return _digest(os.fsencode(path.relative_to(self._root)), _NAME_DIGITS)

    def _describe(self, path: Path) -> library_pb2.Snapshot:
        analysing = path in self._analysing  # first, or a file that just got ready could seem new
        version, known = version_of(path), self._known.get(path)
        if not known or known[0] != version:
            known = self._known[path] = version, self._read(path)
        snapshot = copy.copy(known[1])
        if analysing and snapshot.status == library_pb2.SNAPSHOT_STATUS_NEW:
            snapshot.status = library_pb2.SNAPSHOT_STATUS_ANALYZING
        return snapshot

    def _read(self, path: Path) -> library_pb2.Snapshot:
        snapshot = describe(path)
        created = str(snapshot.create_time.ToNanoseconds()).encode()
        snapshot.id = self._name_digest(path) + _digest(created, _TIME_DIGITS)
        return snapshot


def _digest(data: bytes, digits: int) -> str:
    return hashlib.sha256(data).hexdigest()[:digits]
