"""Reads the source lines of a process's code, where they are its to see and still the same."""

import contextlib
import functools
import os
import tokenize
from dataclasses import dataclass
from pathlib import Path

from ynp_attach.errors import AttachError
from ynp_attach.process.access import CAP_READ_ANY_FILE
from ynp_attach.process.handle import Process
from ynp_attach.process.permissions import Credentials, open_as
from ynp_attach.process.procfs import epoch_ns, read_stat, read_status

MAX_FILE_BYTES = 4 << 20
MAX_LINE_BYTES = 1000

_MAX_PATH = 4096
_FILES_KEPT = 32
_MAX_FORKS = 16


@dataclass(frozen=True, slots=True)
class _Source:
    lines: list[bytes]
    encoding: str


class SourceReader:
    """It remembers the files that it has read, so make a new one for each dump."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._source = functools.lru_cache(_FILES_KEPT)(self._load)

    def line(self, file: str, number: int) -> str:
        """Return the line without its indentation, or "" if we cannot vouch for it."""
        source = self._source(file)
        if source and 0 < number <= len(source.lines):
            # A coding line may name any codec, also one that is not for text.
            with contextlib.suppress(LookupError, ValueError):
                line = source.lines[number - 1].strip()
                text = line[:MAX_LINE_BYTES].decode(source.encoding, "replace").strip()
                return text + "…" * (len(line) > MAX_LINE_BYTES)
        return ""

    def _load(self, file: str) -> _Source | None:
        if len(file) > _MAX_PATH or (file.startswith("<") and file.endswith(">")):
            return None
        with contextlib.suppress(AttachError, SyntaxError, ValueError):
            with self._process.folder() as folder:
                lines = _read(folder, file, _loaded_after_ns(self._process.pid)).splitlines()
            return _Source(lines, tokenize.detect_encoding(iter(lines).__next__)[0])
        return None


def _read(folder: Path, file: str, not_after_ns: int) -> bytes:
    """Return the file's content, or nothing if it is not to be shown."""
    with contextlib.suppress(OSError):
        if not file.startswith("/"):
            cwd = (folder / "cwd").readlink().relative_to((folder / "root").readlink())
            file = f"{cwd}/{file}"
        with open_as(_credentials(folder), f"{folder}/root", file) as opened:
            if opened.size <= MAX_FILE_BYTES and opened.changed_ns <= not_after_ns:
                # The files of /proc have size 0, so none is read: some would block.
                content = os.pread(opened.fd, opened.size, 0) if opened.size else b""
                if os.fstat(opened.fd).st_ctime_ns <= not_after_ns:
                    return content
    return b""


def _credentials(folder: Path) -> Credentials:
    status = read_status(folder)
    # Anyone can have every capability in a user namespace of their own.
    capable = status.effective & CAP_READ_ANY_FILE and (folder / "ns/user").samefile(
        "/proc/self/ns/user"
    )
    return Credentials(status.uids[3], frozenset({status.gids[3], *status.groups}), bool(capable))


def _loaded_after_ns(pid: int) -> int:
    """Return when the program began. A forked worker runs the code that its parent had loaded."""
    stat = read_stat(Path(f"/proc/{pid}"))
    with contextlib.suppress(OSError):
        for _ in range(_MAX_FORKS):
            parent = read_stat(Path(f"/proc/{stat.parent}"))
            if parent.placement != stat.placement or parent.birth > stat.birth:
                break
            stat = parent
    return epoch_ns(stat.birth + 1)  # Birth is rounded down to a tick.
