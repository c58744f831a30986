"""Deletes the daemon's oldest snapshots when they pass a size or an age.

A ledger says which files the daemon wrote. Any other is neither counted nor deleted, and that
includes a snapshot that was since renamed, replaced or changed.
"""

import json
import logging
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from itertools import takewhile
from pathlib import Path
from typing import Self

from ynpd.sessions import durable

_log = logging.getLogger(__name__)

_LONGEST_SLEEP_SECONDS = 3600.0  # ages are by the wall clock, which may jump
_RECOUNT_SECONDS = 60.0
_FEW_FILES = 1000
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
        self._keep_size = math.inf if keep_size is None else keep_size
        self._keep_age = math.inf if keep_age is None else keep_age
        self._changed = threading.Condition()
        self._own: OrderedDict[Path, _Stamp] = OrderedDict()  # oldest first
        self._held_bytes = 0
        self._counted_at = -math.inf
        self._ledger: Path | None = None
        self._appends_left = 0  # until the ledger is written anew, without what is gone
        self._closed = False

    def start(self, ledger: Path) -> None:
        """Take over the snapshots of earlier runs, and apply the limits from now on."""
        with self._changed:
            self._ledger = ledger
            durable.remove_abandoned(ledger.parent)
            # What was saved under another `dir` is out of the daemon's sight, and is left alone.
            earlier = {
                p: s for p, s in _read_ledger(ledger).items() if p.is_relative_to(self._root)
            }
            self._own = OrderedDict(earlier | self._own)
            self._rewrite_ledger()
            self._sweep(spared=list(self._own)[-1:])
        if math.isfinite(self._keep_age):
            threading.Thread(target=self._expire, name="retention", daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def saved(self, path: Path, begun_ns: int) -> None:
        """Count a new snapshot in. It is spared, and so is any saved since it was begun."""
        with self._changed, suppress(FileNotFoundError):
            stamp = _Stamp.of(path)
            self._forget(path)
            overlapping = set(
                takewhile(lambda each: self._own[each].time_ns >= begun_ns, reversed(self._own))
            )
            self._own[path] = stamp
            self._held_bytes += stamp.size
            self._note_in_ledger(path, stamp)
            self._sweep(spared={path, *overlapping})
            self._changed.notify()

    @contextmanager
    def rewriting(self, path: Path) -> Iterator[None]:
        """Keep a snapshot ours, if it is, though the block replaces its file."""
        with self._changed:
            ours = self._own.get(path) == _Stamp.of(path)
            yield
            if ours:
                stamp = _Stamp.of(path)
                self._held_bytes += stamp.size - self._own[path].size
                self._own[path] = stamp
                self._rewrite_ledger()

    def _expire(self) -> None:
        with self._changed:
            while not self._closed:
                for path in list(takewhile(self._is_aged, self._own)):
                    self._delete(path, "it passed keep_age")
                left = next(map(self._seconds_left, self._own), None)
                self._changed.wait(left and min(left, _LONGEST_SLEEP_SECONDS))

    def _seconds_left(self, path: Path) -> float:
        return self._keep_age - (time.time_ns() - self._own[path].time_ns) / 1e9

    def _is_aged(self, path: Path) -> bool:
        return self._seconds_left(path) <= 0

    def _sweep(self, spared: Container[Path]) -> None:
        # Users may have made room by deleting some. With many files, look for that less often.
        stale = time.monotonic() - self._counted_at > _RECOUNT_SECONDS
        if self._held_bytes > self._keep_size and (stale or len(self._own) <= _FEW_FILES):
            self._recount()
        while (
            self._held_bytes > self._keep_size and (oldest := next(iter(self._own))) not in spared
        ):
            self._delete(oldest, "the snapshots passed keep_size")

    def _delete(self, path: Path, why: str) -> None:
        try:
            if _Stamp.of(path) == self._own[path]:
                path.unlink()
                _log.info("deleted the snapshot %r: %s", str(path), why)
        except FileNotFoundError:
            pass
        except OSError as error:
            _log.error("cannot delete the snapshot %r, so it stays: %s", str(path), error.strerror)
        self._forget(path)

    def _forget(self, path: Path) -> None:
        if stamp := self._own.pop(path, None):
            self._held_bytes -= stamp.size

    def _recount(self) -> None:
        self._own = OrderedDict(entry for entry in self._own.items() if _is_there(*entry))
        self._held_bytes = sum(stamp.size for stamp in self._own.values())
        self._counted_at = time.monotonic()

    def _note_in_ledger(self, path: Path, stamp: _Stamp) -> None:
        if self._ledger and self._appends_left:
            with suppress(OSError):
                durable.append(self._ledger, _entry(path, stamp))
                self._appends_left -= 1
                return
        self._rewrite_ledger()

    def _rewrite_ledger(self) -> None:
        self._recount()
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
