"""Tells which snapshots hold a heap, from their manifests alone."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ynp.v1 import common_pb2
from ynpd.profile.errors import BadSnapshot
from ynpd.sessions.errors import Reason, Refusal, refusing_os_errors
from ynpd.sessions.library import Library

if TYPE_CHECKING:
    from ynp.v1.snapshot_pb2 import SnapshotManifest

_PIECE_BYTES = 1 << 20


def manifest_with_heap(path: Path) -> "SnapshotManifest | None":
    """A pipe can be read only once, so it is left alone."""
    from ynpd.profile.archive import read_manifest

    if os.path.isfile(path) and (manifest := read_manifest(path)).HasField("heap"):  # noqa: PTH113
        return manifest
    return None


def checked(path: Path) -> Path:
    """The file's path as a child can open it, which /dev/stdin is not."""
    from ynpd.profile.archive import read_manifest

    with suppress(OSError):  # reading will say what is wrong
        if path.is_fifo():
            cause = f"{path} is a pipe, and a heap is read only from a file."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Save the snapshot to a file first.")
    if not read_manifest(path).HasField("heap"):
        raise Refusal(
            Reason.WRONG_STATE,
            f"{path.name} is no memory snapshot: it holds no heap.",
            "Use a view of time, such as `grid`, or take one with `ynp heap PID`.",
        )
    return path.resolve()


def latest_of(processes: Sequence[common_pb2.Process], library: Library, source: str) -> Path:
    wanted = set(map(_identity, processes))
    for path in library.with_heaps():
        with suppress(BadSnapshot):  # deleted since it was listed
            if (found := manifest_with_heap(path)) and _identity(found.heap.process) in wanted:
                return path
    raise Refusal(
        Reason.WRONG_STATE,
        f"There is no memory snapshot of {source!r}.",
        "Take one with `ynp capture SESSION --memory`.",
    )


def refuse_if_heap_only(path: Path) -> None:
    manifest = manifest_with_heap(path)
    if manifest and not any(each.samples for each in manifest.data_sets.values()):
        raise Refusal(
            Reason.WRONG_STATE,
            f"{path.name} holds only a heap, and nothing that was recorded over time.",
            "Use the view `paths`, `classes` or `dominators`.",
        )


def content(path: Path) -> Iterator[bytes]:
    with refusing_os_errors(f"read {path}", "Check the file."), path.open("rb") as file:
        yield from iter(partial(file.read, _PIECE_BYTES), b"")


def _identity(process: common_pb2.Process) -> tuple[str, int, int]:
    return process.host, process.pid, process.start_time.ToNanoseconds()
