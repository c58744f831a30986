"""Writes a file whole or not at all."""

import errno
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self, TypeAlias

from ynp.errors import StorageError

File: TypeAlias = str | os.PathLike[str] | IO[bytes]

_STANDARD = {"-": "/dev/fd/1", "/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}


class Output:
    """A place that was found writable: a regular file, or a stream such as a pipe or a device.

    Making one changes nothing, so it can be done long before there is anything to write.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        # A link stays a link: the file that it points to is replaced.
        self._path = Path(os.path.realpath(path))
        with self._explaining():
            self.stream = self._open_stream()
            if self.stream is None:
                tempfile.TemporaryFile(dir=self._path.parent).close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.stream is not None:
            # Closing writes again what `writing` has already failed to write, and reported.
            with suppress(OSError):
                self.stream.close()

    @contextmanager
    def writing(self) -> Generator[IO[bytes], None, None]:
        """A file whose content reaches the destination only if the block succeeds."""
        with self._explaining():
            if self.stream is None:
                with self._replacing() as file:
                    yield file
            else:
                # Spooled, so that a slow reader cannot run a call into its deadline.
                with tempfile.SpooledTemporaryFile(max_size=32 << 20) as spool:
                    yield spool
                    spool.seek(0)
                    shutil.copyfileobj(spool, self.stream)
                    self.stream.flush()

    def _open_stream(self) -> IO[bytes] | None:
        name = _STANDARD.get(self.name, self.name)
        # Opened by name, a descriptor would lose its position, or fail if it is a socket.
        if descriptor := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", name):
            os.write(int(descriptor[1]), b"")
            return os.fdopen(os.dup(int(descriptor[1])), "wb")
        if name.endswith("/"):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        try:
            mode = Path(name).stat().st_mode
        except FileNotFoundError:
            return None
        if not stat.S_ISREG(mode):
            return Path(name).open("wb")
        if not os.access(name, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        return None

    @contextmanager
    def _replacing(self) -> Generator[IO[bytes], None, None]:
        draft = self._path.with_name(f".ynp-{os.urandom(8).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(self._path, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def _explaining(self) -> Generator[None, None, None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            raise StorageError(
                f"Cannot write {self.name}: {error.strerror}.",
                "Free some space, or write elsewhere."
                if full
                else "Name a writable file, in a folder that exists and is writable.",
            ) from error


@contextmanager
def writing(file: File) -> Generator[IO[bytes], None, None]:
    """An open file as it is, and a path through `Output`."""
    if isinstance(file, str | os.PathLike):
        with Output(file) as output, output.writing() as opened:
            yield opened
    else:
        yield file
