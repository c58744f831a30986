"""Writes files so that a crash or a full disk leaves nothing half written."""

import fcntl
import os
import tempfile
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_PARTIAL = ".ynpd-partial-"


def create_file(folder: Path, stem: str, suffix: str, write: Callable[[IO[bytes]], object]) -> Path:
    """Write STEM.SUFFIX, or if that is taken STEM-2.SUFFIX and so on, for its owner."""

    def numbered(number: int) -> Path:
        return folder / (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix)

    with written(folder, write) as partial:
        while True:
            path = numbered(_free_number(lambda number: not os.path.lexists(numbered(number))))
            with suppress(FileExistsError):
                path.hardlink_to(partial)  # unlike a rename, this never replaces a file
                break
    _sync(folder)
    return path


def replace_file(path: Path, content: bytes) -> None:
    """Write a file for its owner. After a failure or a crash it has the old content or the new."""
    with written(path.parent, lambda file: file.write(content)) as partial:
        put_in_place(partial, path)


def put_in_place(partial: Path, path: Path) -> None:
    partial.replace(path)
    _sync(path.parent)


def append(path: Path, content: bytes) -> int:
    """Add all of the content or, if the disk is full, none. Return the file's size."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    size = os.fstat(descriptor).st_size
    try:
        with open(descriptor, "ab", closefd=False) as file:
            file.write(content)
    except OSError:
        if size:
            os.ftruncate(descriptor, size)
        else:
            path.unlink()
        raise
    finally:
        os.close(descriptor)
    return size + len(content)


def check_writable(folder: Path) -> None:
    make_folder(folder)
    tempfile.TemporaryFile(dir=folder, prefix=_PARTIAL).close()


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync(folder.parent)


def remove_abandoned(folder: Path) -> None:
    """Delete what killed writers left. A live one, in any daemon, holds its file's lock."""
    for path in folder.glob(f"{_PARTIAL}*"):
        with suppress(OSError), path.open("rb") as partial:
            fcntl.flock(partial, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()


@contextmanager
def written(folder: Path, write: Callable[[IO[bytes]], object]) -> Iterator[Path]:
    """A hidden file that is whole and on disk, and lasts as long as the block."""
    make_folder(folder)
    descriptor, partial = tempfile.mkstemp(dir=folder, prefix=_PARTIAL)
    try:
        with os.fdopen(descriptor, "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            write(file)
            file.flush()
            os.fsync(file)
            yield Path(partial)
    finally:
        Path(partial).unlink(missing_ok=True)


def _free_number(is_free: Callable[[int], bool]) -> int:
    """Search by halves, because periodic snapshots can take thousands of numbers a day."""
    high = 1
    while not is_free(high):
        high *= 2
    return bisect_left(range(high), True, lo=high // 2 + 1, key=is_free)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
