"""Says what one file in the snapshot folder is, from its manifest alone."""

import stat
from pathlib import Path

from ynp.v1 import library_pb2
from ynpd.profile.errors import BadSnapshot
from ynpd.sessions.text import cut_to_bytes, valid_text

Version = tuple[int, int, int, int]

_MAX_APP_NAME_BYTES = 1000


def version_of(path: Path) -> Version:
    """What changes when the file does."""
    facts = path.lstat()
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def describe(path: Path) -> library_pb2.Snapshot:
    """Fill in everything but the id."""
    from ynpd.profile.archive import ANALYSIS_MEMBERS, open_archive

    file = path.lstat()
    snapshot = library_pb2.Snapshot(name=valid_text(path.name), size_bytes=file.st_size)
    try:
        check_regular(path)
        with open_archive(path) as (zipped, manifest):
            ready = set(ANALYSIS_MEMBERS) <= set(zipped.namelist())
    except BadSnapshot as error:
        snapshot.status = library_pb2.SNAPSHOT_STATUS_FAILED
        snapshot.error = valid_text(error.cause)
        snapshot.create_time.FromNanoseconds(file.st_mtime_ns)
        return snapshot
    snapshot.MergeFrom(
        library_pb2.Snapshot(
            status=library_pb2.SNAPSHOT_STATUS_READY if ready else library_pb2.SNAPSHOT_STATUS_NEW,
            create_time=manifest.create_time,
            app_name=cut_to_bytes(manifest.app_name, _MAX_APP_NAME_BYTES),
            start_time=manifest.start_time if manifest.HasField("start_time") else None,
            end_time=manifest.end_time if manifest.HasField("end_time") else None,
            samples=manifest.samples,
            heap_objects=manifest.heap.objects,
        )
    )
    return snapshot


def check_regular(path: Path) -> None:
    """A link could lead out of the folder, and opening a FIFO would block."""
    if not stat.S_ISREG(path.lstat().st_mode):
        raise BadSnapshot(f"{path} is not a regular file.", "Copy the snapshot into the folder.")
