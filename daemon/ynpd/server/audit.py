"""Writes who did what, and who was refused, as lines of JSON."""

import json
import logging
import re
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict, SerializeToJsonError
from google.protobuf.message import Message

from ynpd.server.gate import Call
from ynpd.server.roles import Role
from ynpd.sessions.durable import append

_log = logging.getLogger(__name__)

_FILE_BYTES = 8 << 20
_OLD_FILES = 4
# Callers that are not trusted get so many lines a period, or they could rotate the rest away.
_PERIOD_SECONDS = 600.0
_REFUSALS_PER_PERIOD = 20
_DOWNLOADS_PER_PERIOD = 100

_MAX_TEXT = 200
_MAX_ITEMS = 32
# A URL may hold a password. Each of these is refused as a session's option, but audited even so.
_SECRET_VALUE = re.compile(r"(token|password|url)\s*=.*", re.IGNORECASE | re.DOTALL)
_SUBJECTS = {"session": ("id", "pid", "app_name"), "snapshot": ("id", "name")}


class AuditLog:
    def __init__(self, path: Path, redact: Callable[[str], str]) -> None:
        self._path = path
        self._redact = redact
        self._lock = threading.Lock()
        self._written: Counter[tuple[str, bool]] = Counter()
        self._omitted: Counter[tuple[str, str]] = Counter()
        self._period: threading.Timer | None = None

    def record(self, call: Call) -> None:
        shown = call.certificate
        # A refused certificate has a ration of its own, so that strangers cannot hide its use.
        caller = call.caller.name if call.caller else shown.subject if shown else "unknown"
        with self._lock:
            if not self._has_room(call, caller):
                self._omitted[caller, call.outcome] += 1
                return
        line: dict[str, object] = {
            "caller": caller,
            "peer": call.peer,
            "call": call.method.rpartition("/")[2],
            "outcome": call.outcome,
        }
        if shown:
            line["certificate"] = {"subject": shown.subject, "serial": shown.serial}
        if call.reason:
            line["reason"] = call.reason
        if call.request is not None:
            line["request"] = self._tidy(_without_content(call.request))
        if call.reply is not None:
            line |= self._tidy(_subjects(call.reply))
        with self._lock:
            self._write(line)

    def end_period(self) -> None:
        """Write how many lines were left out, and begin to count anew."""
        with self._lock:
            if self._period:
                self._period.cancel()
            for (caller, outcome), count in self._omitted.items():
                self._write({"caller": caller, "outcome": outcome, "omitted": count})
            self._written.clear()
            self._omitted.clear()
            self._period = None

    def _has_room(self, call: Call, caller: str) -> bool:
        if call.admitted and call.caller and call.caller.role is Role.OPERATOR:
            return True
        if self._period is None:
            self._period = threading.Timer(_PERIOD_SECONDS, self.end_period)
            self._period.daemon = True
            self._period.start()
        self._written[caller, call.admitted] += 1
        ration = _DOWNLOADS_PER_PERIOD if call.admitted else _REFUSALS_PER_PERIOD
        return self._written[caller, call.admitted] <= ration

    def _tidy(self, value: Any) -> Any:
        """Take the secrets out of a value, and then shorten it."""
        if isinstance(value, dict):
            return {name: self._tidy(item) for name, item in value.items()}
        if isinstance(value, list):
            more = ["..."] if len(value) > _MAX_ITEMS else []
            return [self._tidy(item) for item in value[:_MAX_ITEMS]] + more
        if isinstance(value, str):
            text = _SECRET_VALUE.sub(r"\1=<secret>", self._redact(value))
            return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}..."
        return value

    def _write(self, fields: dict[str, object]) -> None:
        # JSON escapes all but printable ASCII, so no text can begin a line or steer a terminal.
        line = json.dumps({"time": datetime.now(UTC).isoformat(timespec="milliseconds")} | fields)
        try:
            self._append(f"{line}\n".encode())
        except OSError as error:
            _log.error("cannot write to %s (%s): %s", self._path, error.strerror, line)

    def _append(self, line: bytes) -> None:
        with suppress(FileNotFoundError):
            if self._path.stat().st_size + len(line) > _FILE_BYTES:
                self._rotate()
        append(self._path, line)

    def _rotate(self) -> None:
        paths = [self._path, *(Path(f"{self._path}.{n + 1}") for n in range(_OLD_FILES))]
        for age in reversed(range(_OLD_FILES)):
            with suppress(FileNotFoundError):
                paths[age].replace(paths[age + 1])


def _without_content(request: Message) -> dict[str, Any]:
    """The request's fields, with only the names of the files that it carries."""
    fields: dict[str, Any] = {}
    for field, value in request.ListFields():
        if field.name == "files":
            fields["files"] = sorted(value)
        elif field.name != "text":
            # One at a time: a value that JSON cannot hold must not hide the others.
            try:
                alone = type(request)(**{field.name: value})
                fields |= MessageToDict(alone, preserving_proto_field_name=True)
            except (SerializeToJsonError, ValueError):
                fields[field.name] = "<invalid>"
    return fields


def _subjects(reply: Message) -> dict[str, Any]:
    """The session and the snapshot that a reply is about."""
    return {
        field.name: {name: getattr(value, name) for name in _SUBJECTS[field.name]}
        for field, value in reply.ListFields()
        if field.name in _SUBJECTS
    }
