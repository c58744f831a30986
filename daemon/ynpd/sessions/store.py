"""The files in which sessions wait for the next daemon. See docs/reference/daemon.md."""

import io
import json
import logging
import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ynpd.profile.errors import BadSnapshot
from ynpd.sessions import durable
from ynpd.sessions.errors import Reason, Refusal, refusing_os_errors

if TYPE_CHECKING:
    from ynpd.profile.model import Profile, Recording

_log = logging.getLogger(__name__)

T = TypeVar("T")

VERSION = 1

_DETACHED = "detached.json"
_MAX_BYTES = 16 << 20


class Store:
    """With no state directory it keeps nothing. A write that fails is logged, and refused."""

    def __init__(self, state_dir: Path | None) -> None:
        self._folder = state_dir and state_dir / "sessions"
        self._failing = False

    def read_sessions(self, parse: Callable[[Any], T]) -> list[T]:
        if not self._folder:
            return []
        durable.remove_abandoned(self._folder)
        for path in self._folder.glob("s*.ynp"):
            if not any(self._folder.glob(f"{path.stem}.json*")):  # a kill came between two removals
                _remove(path)
        found = (_read(path, parse) for path in sorted(self._folder.glob("s*.json")))
        return [each for each in found if each is not None]

    def write_session(self, session_id: str, content: object) -> None:
        if self._folder:
            self._write(self._folder / f"{session_id}.json", _sealed(content), session_id)

    def remove_session(self, session_id: str) -> None:
        if self._folder:
            _remove(self._folder / f"{session_id}.json")
            _remove(self._folder / f"{session_id}.ynp")

    def read_buffers(self, session_id: str) -> "Profile | None":
        from ynpd.profile.snapshot import read_snapshot

        if self._folder and (path := self._folder / f"{session_id}.ynp").exists():
            try:
                return read_snapshot(path)
            except BadSnapshot as error:
                _set_aside(path, error.cause)
        return None

    def write_buffers(self, session_id: str, profile: "Profile") -> None:
        from ynpd.profile.snapshot import write_snapshot

        if self._folder:
            file = io.BytesIO()
            write_snapshot(profile, file)
            self._write(self._folder / f"{session_id}.ynp", file.getvalue(), session_id)

    def remove_buffers(self, session_id: str, leaving: "Collection[Recording]") -> None:
        """So that what was cleared does not come back after a kill, and the rest does."""
        if not self._folder:
            return
        profile = self.read_buffers(session_id)
        if profile and (rest := profile.without(leaving)).holds_anything:
            self.write_buffers(session_id, rest)
        else:
            path = self._folder / f"{session_id}.ynp"
            with refusing_os_errors(f"remove {path}", "Check the state directory."):
                path.unlink(missing_ok=True)

    def read_detached(self, parse: Callable[[Any], T]) -> T | None:
        if self._folder and (path := self._folder / _DETACHED).exists():
            return _read(path, parse)
        return None

    def write_detached(self, session_id: str, content: object) -> None:
        if self._folder:
            self._write(self._folder / _DETACHED, _sealed(content), session_id)

    def _write(self, path: Path, content: bytes, session_id: str) -> None:
        try:
            durable.replace_file(path, content)
        except OSError as error:
            cause = f"Cannot write {path}: {error.strerror or error}."
            if not self._failing:
                _log.error("%s A restart would lose changes to sessions.", cause)
            self._failing = True
            remedy = (
                f"Session {session_id} has done as asked, but a restart would undo that. "
                "Free some space or fix the folder."
            )
            raise Refusal(Reason.STORAGE, cause, remedy) from error
        self._failing = False


def _sealed(content: object) -> bytes:
    fields = {"version": VERSION, "crc32": _checksum(content), "content": content}
    return f"{json.dumps(fields, indent=1)}\n".encode()


def _checksum(content: object) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())


def _read(path: Path, parse: Callable[[Any], T]) -> T | None:
    try:
        with path.open("rb") as file:
            fields = json.loads(file.read(_MAX_BYTES))
        if fields["version"] > VERSION:
            _log.error("%s is from a newer ynpd, and is left as it is. Upgrade ynpd.", path)
            return None
        if fields["crc32"] != _checksum(fields["content"]):
            raise ValueError("its checksum is wrong")
        return parse(fields["content"])
    except OSError as error:
        _log.error("cannot read %s: %s", path, error.strerror)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        _set_aside(path, f"{path} is damaged ({type(error).__name__}: {error}).")
    return None


def _set_aside(path: Path, cause: str) -> None:
    aside = path.with_name(f"{path.name}.damaged")
    _log.error("%s It is set aside as %s.", cause, aside.name)
    with suppress(OSError):
        path.replace(aside)


def _remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        _log.error("cannot remove %s: %s", path, error.strerror)
