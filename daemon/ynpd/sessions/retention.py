"""Deletes the daemon's oldest snapshots when they pass a size or an age.

A ledger says which files the daemon wrote. Any other is neither counted nor deleted, and that
includes a snapshot that was since renamed, replaced or changed.
"""

import json
import logging
import threading
import time
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Self

from ynpd.sessions import durable

_log = logging.getLogger(__name__)

_LONGEST_SLEEP_SECONDS = 3600.0  # ages are by the wall clock, which may jump
_RETRY_SECONDS = 60.0
_SLACK_LINES = 100


@dataclass(frozen=True, slots=True)
class _Stamp:
    """What tells a file from any other that has had its name."""

    time_ns: int
    size: int
    inode: int

    @classmethod
    def of(cls, path: Path) -> Self:
        facts = path.lstat()
        return cls(facts.st_mtime_ns, facts.st_size, facts.st_ino)


class Retention:
    def __init__(self, root: Path, keep_size: int | None, keep_age: float | None) -> None:
        self._root = root
        self._keep_size = keep_size
        self._keep_age = keep_age
        self._changed = threading.Condition()
        self._own: dict[Path, _Stamp] = {}  # oldest first
        self._ledger: Path | None = None
        self._appends_left = 0  # until the ledger is written anew, without what is gone
        self._closed = False

    def start(self, ledger: Path) -> None:
        """Take over the snapshots of earlier runs, and apply the limits from now on."""
        with self._changed:
            self._ledger = ledger
            self._own = _read_ledger(ledger) | self._own
            self._sweep(spared=set(list(self._own)[-1:]))
            self._rewrite_ledger()
        if self._keep_age is not None:
            threading.Thread(target=self._expire, name="retention", daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def saved(self, path: Path, begun_ns: int) -> None:
        """Count a new snapshot in. It is spared, and so is any saved since it was begun."""
        with self._changed, suppress(FileNotFoundError):
            stamp = _Stamp.of(path)
            self._own.pop(path, None)
            self._own[path] = stamp
            self._note_in_ledger(path)
            self._sweep({path, *(p for p, s in self._own.items() if s.time_ns >= begun_ns)})
            self._changed.notify()

    def _expire(self) -> None:
        with self._changed:
            while not self._closed:
                self._delete_aged(spared=set())
                self._changed.wait(self._seconds_to_next_expiry())

    def _seconds_to_next_expiry(self) -> float | None:
        left = [self._seconds_left(self._own[path]) for path in self._subject()]
        waits = [min(each, _LONGEST_SLEEP_SECONDS) if each > 0 else _RETRY_SECONDS for each in left]
        return min(waits, default=None)

    def _seconds_left(self, stamp: _Stamp) -> float:
        return (self._keep_age or 0) - (time.time_ns() - stamp.time_ns) / 1e9

    def _subject(self) -> list[Path]:
        """What was saved under an earlier `dir` is out of the daemon's sight, and is left alone."""
        return [path for path in self._own if path.is_relative_to(self._root)]

    def _sweep(self, spared: set[Path]) -> None:
        if self._keep_age is not None:
            self._delete_aged(spared)
        if self._keep_size is not None and self._held_bytes() > self._keep_size:
            self._forget_changed()
            excess = self._held_bytes() - self._keep_size
            for path in self._subject():
                if excess > 0 and path not in spared:
                    excess -= self._delete(path, "the snapshots passed keep_size")

    def _delete_aged(self, spared: set[Path]) -> None:
        for path in self._subject():
            if self._seconds_left(self._own[path]) <= 0 and path not in spared:
                self._delete(path, "it passed keep_age")

    def _held_bytes(self) -> int:
        return sum(self._own[path].size for path in self._subject())

    def _delete(self, path: Path, why: str) -> int:
        """Return the bytes that no longer count."""
        try:
            if _Stamp.of(path) == self._own[path]:
                path.unlink()
                _log.info("deleted the snapshot %r: %s", str(path), why)
        except FileNotFoundError:
            pass
        except OSError as error:
            _log.error("cannot delete the snapshot %r: %s", str(path), error.strerror)
            return 0
        return self._own.pop(path).size

    def _forget_changed(self) -> None:
        self._own = {path: stamp for path, stamp in self._own.items() if _is_there(path, stamp)}

    def _note_in_ledger(self, path: Path) -> None:
        if self._ledger and self._appends_left:
            with suppress(OSError):
                durable.append(self._ledger, _entry(path, self._own[path]))
                self._appends_left -= 1
                return
        self._rewrite_ledger()

    def _rewrite_ledger(self) -> None:
        self._forget_changed()
        self._appends_left = 0
        if not self._ledger:
            return
        try:
            durable.replace_file(self._ledger, b"".join(map(_entry, self._own, self._own.values())))
            self._appends_left = len(self._own) + _SLACK_LINES
        except OSError as error:
            _log.error("cannot write %s: %s", self._ledger, error.strerror)


def _is_there(path: Path, stamp: _Stamp) -> bool:
    try:
        return _Stamp.of(path) == stamp
    except OSError as error:
        return not isinstance(error, FileNotFoundError)


def _entry(path: Path, stamp: _Stamp) -> bytes:
    return json.dumps([str(path), *astuple(stamp)]).encode() + b"\n"


def _read_ledger(ledger: Path) -> dict[Path, _Stamp]:
    own: dict[Path, _Stamp] = {}
    with suppress(OSError), ledger.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, TypeError):  # cut short by a crash: its file is kept
                name, time_ns, size, inode, *_ = json.loads(line)
                own.pop(Path(name), None)
                own[Path(name)] = _Stamp(int(time_ns), int(size), int(inode))
    return own
