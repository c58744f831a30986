"""One server's unsent pushes on disk, oldest first, within a limit.

A push is the file NUMBER.v1: the CRC-32 of the rest in hexadecimal, a space, the query, a line
feed and the body. It holds no address and no credentials.
"""

import errno
import re
import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ynpd.sessions import durable

_BLOCK_BYTES = 4096
_SHORTAGES = errno.EMFILE, errno.ENFILE, errno.ENOMEM
_FULL = "queue_full", "the queue has reached push_queue_limit"


@dataclass(frozen=True, slots=True)
class Push:
    query: str
    body: bytes


class Spool:
    """One thread puts, and another takes. `dropped` gets a reason and its explanation."""

    def __init__(self, folder: Path, limit_bytes: int, dropped: Callable[[str, str], None]) -> None:
        self.size_bytes = 0
        self._folder = folder
        self._limit_bytes = limit_bytes
        self._dropped = dropped
        self._lock = threading.RLock()
        self._sizes: OrderedDict[int, int] = OrderedDict()
        self._last = 0
        self._in_hand: int | None = None

    def __len__(self) -> int:
        return len(self._sizes)

    def open(self) -> None:
        """Take over what the last daemon left."""
        durable.make_folder(self._folder)
        durable.remove_abandoned(self._folder)
        for path in sorted(self._folder.iterdir()):
            if re.fullmatch(r"[0-9]{16}\.v1", path.name):
                self._add(int(path.stem), _on_disk(path.lstat().st_size))
        self._make_room(0)

    def put(self, push: Push) -> None:
        content = b"%b\n%b" % (push.query.encode(), push.body)
        content = b"%08x %b" % (zlib.crc32(content), content)
        size = _on_disk(len(content))
        if size > self._limit_bytes:
            self._dropped("too_large", "it is larger than push_queue_limit")
            return
        self._make_room(size)
        try:
            durable.replace_file(self._path(self._last + 1), content)
        except OSError as error:
            self._dropped("disk_error", f"cannot write to {self._folder}: {error.strerror}")
        else:
            self._add(self._last + 1, size)

    def oldest(self) -> tuple[int, Push] | None:
        """Its number and content. It is in hand until `remove` or `put_back`.

        OSError means that the daemon is short of something, and that no push is at fault.
        """
        with self._lock:
            while (number := next(iter(self._sizes), None)) is not None:
                checksum, _, content = self._read(number).partition(b" ")
                if content and checksum == b"%08x" % zlib.crc32(content):
                    query, _, body = content.partition(b"\n")
                    self._in_hand = number
                    return number, Push(query.decode(), body)
                self.remove(number)
                self._dropped("damaged", f"{self._path(number)} is damaged or gone")
        return None

    def put_back(self, number: int) -> None:
        """One that had to make room while in hand is lost only now: it might have been taken."""
        with self._lock:
            self._in_hand = None
            if number not in self._sizes:
                self._dropped(*_FULL)

    def remove(self, number: int) -> None:
        with self._lock:
            self.size_bytes -= self._sizes.pop(number, 0)
        with suppress(OSError):
            self._path(number).unlink()

    def _read(self, number: int) -> bytes:
        try:
            return self._path(number).read_bytes()
        except OSError as error:
            if error.errno in _SHORTAGES:
                raise
            return b""

    def _add(self, number: int, size: int) -> None:
        with self._lock:
            self._sizes[number], self._last = size, number
            self.size_bytes += size

    def _make_room(self, size: int) -> None:
        with self._lock:
            while self.size_bytes + size > self._limit_bytes:
                self.remove(number := next(iter(self._sizes)))
                if number != self._in_hand:
                    self._dropped(*_FULL)

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:016}.v1"


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES
