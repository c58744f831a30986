"""Creates files that are whole or absent after any crash, and never replace another."""

import fcntl
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO

_PARTIAL = ".ynpd-partial-"


def create_file(folder: Path, stem: str, suffix: str, write: Callable[[IO[bytes]], object]) -> Path:
    """Write STEM.SUFFIX, or the first of STEM-2.SUFFIX and so on that is free, for its owner."""
    make_folder(folder)
    descriptor, partial = tempfile.mkstemp(dir=folder, prefix=_PARTIAL)
    try:
        with os.fdopen(descriptor, "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            write(file)
            file.flush()
            os.fsync(file)
            for number in count(1):
                path = folder / (f"{stem}-{number}{suffix}" if number > 1 else stem + suffix)
                with suppress(FileExistsError):
                    path.hardlink_to(partial)  # unlike a rename, this never replaces a file
                    break
    finally:
        Path(partial).unlink(missing_ok=True)
    _sync(folder)
    return path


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


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
