"""Opens the zip of a snapshot and reads its manifest, without loading NumPy."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from google.protobuf import json_format

from ynp.v1.snapshot_pb2 import SnapshotManifest
from ynpd.profile.errors import BadSnapshot, SnapshotTooLarge

FORMAT = "ynp"
VERSION = 1
MANIFEST = "manifest.json"
ANALYSIS_MEMBERS = ("tree.json", "grid.json")
HEAP_FOLDER = "heap/"

MAX_UNPACKED_BYTES = 1 << 30
MAX_MANIFEST_BYTES = 8 << 20
MAX_PROCESSES = 20_000

_SMALLER = "Record for less time, or export a shorter range from the session."


class Damaged(Exception):
    """A snapshot's content breaks a rule of the format."""


class OverLimit(Exception):
    """Some part of a snapshot is larger than the format allows."""


def check_limit(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise OverLimit(f"{amount:,} {what}, and the limit is {limit:,}")


@contextmanager
def limits_of(name: str) -> Iterator[None]:
    """Report a limit that is passed as an error that names the snapshot."""
    try:
        yield
    except OverLimit as error:
        raise SnapshotTooLarge(f"{name} is too large: it has {error}.", _SMALLER) from None


def read_manifest(path: Path) -> SnapshotManifest:
    """Read only the manifest. The data may still turn out to be damaged."""
    with open_archive(path) as (_, manifest):
        return manifest


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[zipfile.ZipFile, SnapshotManifest]]:
    """Open a snapshot, and report whatever is wrong with it, then or later, as BadSnapshot."""
    try:
        file = path.open("rb")
    except OSError as error:
        cause = f"Cannot read {path}: {error.strerror}."
        raise BadSnapshot(cause, "Check the path and its permissions.") from None
    try:
        with file, limits_of(str(path)):
            signature = file.read(2)
            if signature != b"PK":
                raise _foreign(path, "it is no zip file" if signature else "it is empty")
            content = file if file.seekable() else _drain(file, signature)
            if not zipfile.is_zipfile(content):
                raise Damaged("it is cut short")
            with zipfile.ZipFile(content) as archive:
                check_limit(unpacked_bytes(archive), MAX_UNPACKED_BYTES, "bytes when unpacked")
                yield archive, _manifest(path, archive)
    except (
        Damaged,
        zipfile.BadZipFile,
        zlib.error,
        json_format.ParseError,
        EOFError,
        OSError,  # an offset before the start of the file
        RuntimeError,  # encryption, an unknown zip feature, or JSON nested too deep
        ValueError,  # bad JSON or UTF-8
    ) as error:
        detail = str(error).partition("\n")[0][:200].rstrip(".") or "it is cut short"
        remedy = "Copy or download it again, or capture a new snapshot."
        raise BadSnapshot(f"{path} is damaged: {detail}.", remedy) from None


def unpacked_bytes(archive: zipfile.ZipFile) -> int:
    """Without the heap, which has limits of its own and is read only for its views."""
    members = archive.infolist()
    return sum(each.file_size for each in members if not each.filename.startswith(HEAP_FOLDER))


def find_member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    try:
        member = archive.getinfo(name)
    except KeyError:
        raise Damaged(f"{name} is missing") from None
    # zipfile puts no bound on what the other methods unpack in one step.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Damaged(f"{name} is neither stored nor deflated")
    return member


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Unpack no more than the member claims to hold, and check its CRC."""
    with archive.open(member) as stream:
        data = stream.read(member.file_size + 1)
    if len(data) != member.file_size:
        raise Damaged(f"{member.filename} is cut short")
    return data


def _drain(pipe: BinaryIO, head: bytes) -> BinaryIO:
    """A zip's directory is at its end, so a pipe must be read whole."""
    content = io.BytesIO()
    content.write(head)
    while piece := pipe.read(1 << 20):
        content.write(piece)
        check_limit(content.tell(), MAX_UNPACKED_BYTES, "bytes or more")
    return content


def _manifest(path: Path, archive: zipfile.ZipFile) -> SnapshotManifest:
    if MANIFEST not in archive.namelist():
        raise _foreign(path, f"it has no {MANIFEST}")
    member = find_member(archive, MANIFEST)
    check_limit(member.file_size, MAX_MANIFEST_BYTES, "bytes of manifest")
    fields = json.loads(read_member(archive, member))
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise _foreign(path, f"its {MANIFEST} is another program's")
    # A newer version may have changed any other field, so this comes before parsing them.
    version = fields.get("version")
    if type(version) is not int or version < 1:
        raise Damaged("its manifest has no valid version")
    if version > VERSION:
        cause = f"{path} has the newer format version {version}; this ynpd reads up to {VERSION}."
        raise BadSnapshot(cause, "Upgrade ynpd.")
    if isinstance(processes := fields.get("processes"), list):
        check_limit(len(processes), MAX_PROCESSES, "processes")
    try:
        return json_format.ParseDict(fields, SnapshotManifest(), ignore_unknown_fields=True)
    except (OverflowError, SystemError):
        # What protobuf raises for an infinite enum value, and for a lone surrogate in a key.
        raise Damaged("its manifest holds an invalid value") from None


def _foreign(path: Path, why: str) -> BadSnapshot:
    remedy = "Give a .ynp file that `ynp record` or `ynp capture` wrote."
    return BadSnapshot(f"{path} is not a ynp snapshot: {why}.", remedy)
