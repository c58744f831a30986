"""The folder of snapshots.

The files are the only record. An id is a digest of a file's name, and is looked up among the names
that are there, so it cannot lead anywhere else. Its last digits come from the time of capture: when
a name is used again, the old id does not stand for the new snapshot.
"""

import glob
import hashlib
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from ynp.v1 import library_pb2
from ynpd.profile.errors import BadSnapshot
from ynpd.sessions import durable
from ynpd.sessions.errors import Reason, Refusal, refusing_os_errors
from ynpd.sessions.naming import safe_name, snapshot_stem
from ynpd.sessions.retention import Retention
from ynpd.sessions.text import cut_to_bytes, valid_text

if TYPE_CHECKING:
    from ynp.v1.snapshot_pb2 import SnapshotManifest
    from ynpd.profile.model import Profile

SUFFIX = ".ynp"

_APP_NAME = "{app_name}"
_NAME_DIGITS = 12
_TIME_DIGITS = 4
_MAX_APP_NAME_BYTES = 1000
_CHECK_FOLDER = "Check the folder, or choose another with the daemon's dir= option."


class Library:
    def __init__(
        self, folder: Path, keep_size: int | None = None, keep_age: float | None = None
    ) -> None:
        self._folder = str(folder)
        self._root = Path(*takewhile(lambda part: _APP_NAME not in part, folder.parts))
        self.retention = Retention(self._root, keep_size, keep_age)

    def prepare(self) -> None:
        """Fail now if snapshots cannot be saved, and tidy up after a daemon that was killed."""
        with refusing_os_errors(f"save snapshots in {self._root}", _CHECK_FOLDER):
            durable.check_writable(self._root)
            for folder in self._folders():
                durable.remove_abandoned(folder)

    def save(self, profile: "Profile", name_format: str) -> library_pb2.Snapshot:
        from ynpd.profile.snapshot import write_snapshot

        process = profile.processes[0]
        folder = Path(self._folder.replace(_APP_NAME, safe_name(process.app_name)))
        stem = snapshot_stem(name_format, process.app_name, process.pid, datetime.now())
        remedy = "Free some space or fix the folder, then try again. The session keeps its data."
        begun_ns = time.time_ns()
        with refusing_os_errors(f"save a snapshot in {folder}", remedy):
            path = durable.create_file(folder, stem, SUFFIX, partial(write_snapshot, profile))
            snapshot = self._describe(path)
            self.retention.saved(path, begun_ns)
        return snapshot

    def snapshots(self) -> list[library_pb2.Snapshot]:
        """Oldest first."""
        found = []
        for path in self._files():
            with suppress(FileNotFoundError):  # removed since the folder was read
                found.append(self._describe(path))
        return sorted(found, key=lambda each: (each.create_time.ToNanoseconds(), each.name))

    def find(self, snapshot_id: str) -> Path | None:
        for path in self._files():
            if self._name_digest(path) == snapshot_id[:_NAME_DIGITS]:
                with suppress(FileNotFoundError):
                    _check_regular(path)
                    snapshot = self._describe(path)
                    # A file that has gone bad has lost its time, and should still give its error.
                    if snapshot.id == snapshot_id or snapshot.error:
                        return path
        return None

    def download(self, snapshot_id: str, piece_bytes: int) -> Iterator[bytes]:
        path = self.find(snapshot_id)
        if not path:
            cause = f"There is no snapshot {snapshot_id!r}."
            raise Refusal(Reason.NOT_FOUND, cause, "`ynp snapshots` lists the snapshots.")
        with refusing_os_errors(f"read {path}", _CHECK_FOLDER), path.open("rb") as file:
            yield from iter(partial(file.read, piece_bytes), b"")

    def _folders(self) -> list[Path]:
        pattern = glob.escape(self._folder).replace(_APP_NAME, "*")
        return list(map(Path, glob.glob(f"{pattern}/")))  # noqa: PTH207 (the pattern is absolute)

    def _files(self) -> list[Path]:
        with refusing_os_errors(f"list the snapshots in {self._root}", _CHECK_FOLDER):
            paths = [path for folder in self._folders() for path in folder.iterdir()]
        return [path for path in paths if path.suffix.lower() == SUFFIX]

    def _name_digest(self, path: Path) -> str:
        return _digest(os.fsencode(path.relative_to(self._root)), _NAME_DIGITS)

    def _describe(self, path: Path) -> library_pb2.Snapshot:
        file = path.lstat()
        try:
            manifest = _read_manifest(path)
        except BadSnapshot as error:
            snapshot = library_pb2.Snapshot(
                status=library_pb2.SNAPSHOT_STATUS_FAILED, error=valid_text(error.cause)
            )
            snapshot.create_time.FromNanoseconds(file.st_mtime_ns)
        else:
            snapshot = library_pb2.Snapshot(
                status=library_pb2.SNAPSHOT_STATUS_NEW,
                create_time=manifest.create_time,
                app_name=cut_to_bytes(manifest.app_name, _MAX_APP_NAME_BYTES),
                start_time=manifest.start_time if manifest.HasField("start_time") else None,
                end_time=manifest.end_time if manifest.HasField("end_time") else None,
                samples=manifest.samples,
            )
        created = str(snapshot.create_time.ToNanoseconds()).encode()
        snapshot.id = self._name_digest(path) + _digest(created, _TIME_DIGITS)
        snapshot.name = valid_text(path.name)
        snapshot.size_bytes = file.st_size
        return snapshot


def _read_manifest(path: Path) -> "SnapshotManifest":
    from ynpd.profile.archive import read_manifest

    _check_regular(path)
    return read_manifest(path)


def _check_regular(path: Path) -> None:
    """A link could lead out of the folder, and opening a FIFO would block."""
    if not stat.S_ISREG(path.lstat().st_mode):
        raise BadSnapshot(f"{path} is not a regular file.", "Copy the snapshot into the folder.")


def _digest(data: bytes, digits: int) -> str:
    return hashlib.sha256(data).hexdigest()[:digits]
