"""Writes each session's log, and keeps the files and their folder within bounds."""

import logging
import re
import stat
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ynpd.sessions import durable
from ynpd.sessions.naming import safe_name
from ynpd.sessions.text import one_line

_log = logging.getLogger(__name__)

# The folder may be shared with other programs. Only a file that begins so is ever changed.
_HEADER = b"# ynpd session log\n"
_NAME = re.compile(r".*-[0-9]+\.log(\.1)?")
_MAX_LINE_CHARACTERS = 2000
_MAX_WAITING_LINES = 10_000
_FLUSH_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class LogLimits:
    file_bytes: int = 1 << 20
    folder_bytes: int = 64 << 20
    files: int = 2000


class SessionLog:
    """One session's log. No call raises, and only `flush` waits, for a second at most."""

    def __init__(self, logs: "SessionLogs", name: str) -> None:
        self._logs = logs
        self._name = name

    def info(self, text: str) -> None:
        self._logs.add(self._name, _line("INFO", text))

    def error(self, text: str) -> None:
        self._logs.add(self._name, _line("ERROR", text))

    def flush(self) -> None:
        """Wait for what was logged to be written."""
        self._logs.flush()


class SessionLogs:
    """Passes lines to a thread that lives while there are some, so a slow disk holds up nobody."""

    def __init__(self, logdir: Path | None, limits: LogLimits | None = None) -> None:
        self._folder = _Folder(logdir, limits or LogLimits()) if logdir else None
        self._changed = threading.Condition()
        self._waiting: deque[tuple[str, bytes]] = deque()
        self._writing = False
        self._lost = 0

    def open(self, app_name: str, pid: int) -> SessionLog:
        return SessionLog(self, f"{safe_name(app_name)}-{pid}.log")

    def add(self, name: str, line: bytes) -> None:
        if not self._folder:
            return
        with self._changed:
            if len(self._waiting) >= _MAX_WAITING_LINES:
                self._lose(name, "the disk is too slow")
                return
            self._waiting.append((name, line))
            if not self._writing:
                with suppress(RuntimeError):  # no thread to be had; the next line tries again
                    threading.Thread(
                        target=self._write, args=[self._folder], name="logs", daemon=True
                    ).start()
                    self._writing = True

    def flush(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._writing, _FLUSH_SECONDS)

    def _write(self, folder: "_Folder") -> None:
        while True:
            with self._changed:
                if not self._waiting:
                    self._writing = False
                    self._changed.notify_all()
                    return
                name, line = self._waiting.popleft()
                lost = self._lost
            if lost:
                line = _line("ERROR", f"Lines lost from the session logs: {lost}.") + line
            try:
                folder.append(name, line)
            except OSError as error:
                with self._changed:
                    self._lose(name, error.strerror or str(error))
            else:
                with self._changed:
                    self._lost -= lost

    def _lose(self, name: str, why: str) -> None:
        if not self._lost:
            _log.error("cannot write the session log %r: %s", name, why)
        self._lost += 1


class _Folder:
    def __init__(self, path: Path, limits: LogLimits) -> None:
        self._path = path
        self._limits = limits
        self._sizes: dict[str, int] = {}  # the file that was written longest ago comes first
        self._total_bytes = 0

    def append(self, name: str, line: bytes) -> None:
        durable.make_folder(self._path)
        if not self._sizes:
            self._take_stock()
        size = self._own_size(name)
        if size + len(line) > self._limits.file_bytes and size:
            self._own_size(f"{name}.1")
            (self._path / name).replace(self._path / f"{name}.1")
            self._note(f"{name}.1", size)
            size = 0
        self._note(name, durable.append(self._path / name, line if size else _HEADER + line))
        self._trim()

    def _own_size(self, name: str) -> int:
        """0 if there is no such file. Raises OSError if it is another program's."""
        path = self._path / name
        with suppress(FileNotFoundError):
            facts = path.lstat()
            if stat.S_ISREG(facts.st_mode):
                with path.open("rb") as file:
                    if file.read(len(_HEADER)) in (_HEADER, b""):
                        return facts.st_size
            raise OSError(f"{name!r} is another program's file")
        return 0

    def _take_stock(self) -> None:
        found = []
        for name in filter(_NAME.fullmatch, (path.name for path in self._path.iterdir())):
            with suppress(OSError):
                if size := self._own_size(name):
                    found.append(((self._path / name).lstat().st_mtime_ns, name, size))
        for _, name, size in sorted(found):
            self._note(name, size)

    def _note(self, name: str, size: int) -> None:
        self._total_bytes += size - self._sizes.pop(name, 0)
        self._sizes[name] = size

    def _trim(self) -> None:
        limits = self._limits
        while len(self._sizes) > limits.files or self._total_bytes > limits.folder_bytes:
            name = next(iter(self._sizes))
            self._total_bytes -= self._sizes.pop(name)
            with suppress(OSError):
                if self._own_size(name):
                    (self._path / name).unlink()


def _line(level: str, text: str) -> bytes:
    """Spell out what is not printable, so that no text forges a line or moves the cursor."""
    shown = one_line(text[:_MAX_LINE_CHARACTERS])
    now = datetime.now().astimezone().isoformat(timespec="milliseconds")
    return f"{now} {level} {shown}{'…' * (len(text) > _MAX_LINE_CHARACTERS)}\n".encode()
