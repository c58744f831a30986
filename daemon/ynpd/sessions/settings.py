"""What the host of all sessions, and each session, is told to do."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.text import one_line

MAX_FILE_BYTES = 256 * 1024
SWITCH = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}


@dataclass(frozen=True, slots=True)
class TextFile:
    """A file of settings: either content that a client sent, or a path of this program's own."""

    content: str | None  # None: `name` is a path, which is read anew each time
    name: str = "the text sent"
    optional: bool = False  # a missing file counts as an empty one

    @classmethod
    def at(cls, path: Path, optional: bool = False) -> Self:
        return cls(None, str(path), optional)

    def read(self) -> str:
        """Return the text, with no BOM and with each line ending in LF."""
        data = self._load() if self.content is None else self.content.encode()
        if len(data) > MAX_FILE_BYTES:
            cause = f"{one_line(self.name)} is larger than {MAX_FILE_BYTES // 1024} KiB."
            raise Refusal(Reason.LIMIT_EXCEEDED, cause, "Name a shorter file.")
        data = b"".join(line + b"\n" for line in data.splitlines())
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            cause = f"{one_line(self.name)}, line {line}: This is not UTF-8 text."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Save the file as UTF-8.") from None

    def _load(self) -> bytes:
        try:
            with Path(self.name).open("rb") as file:
                return file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            if self.optional and isinstance(error, FileNotFoundError):
                return b""
            raise Refusal(
                Reason.INVALID_ARGUMENT,
                f"Cannot read {one_line(self.name)}: {error.strerror}.",
                f"Name a file that user {os.geteuid()} can read.",
            ) from error


@dataclass(frozen=True, slots=True)
class Rule:
    """Which processes get a session without being asked for."""

    kind: str  # all, unit, user or command
    pattern: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.pattern}" if self.pattern else self.kind


@dataclass(frozen=True, slots=True)
class HostSettings:
    """The options that hold for all sessions together. The defaults suit an embedded daemon."""

    state_dir: Path | None = None  # None: nothing is kept for the next start
    dir: Path = Path("snapshots")
    logdir: Path | None = None
    tmpdir: Path | None = None
    auto_attach: tuple[Rule, ...] = ()
    max_sessions: int = 256
    max_rate: float = 10_000.0  # Hz
    buffer_limit: int = 64 << 20  # bytes, for each recording
    total_buffer_limit: int | None = None  # bytes, for all together; None: `total_buffer_bytes`
    cpu_budget: float | None = None  # cores, for all samplers together
    keep_size: int | None = None  # bytes
    keep_age: float | None = None  # seconds

    @property
    def total_buffer_bytes(self) -> int:
        """By default half of the unit's MemoryMax, or what one session's four buffers may hold."""
        return self.total_buffer_limit or max(1 << 30, 4 * self.buffer_limit)


@dataclass(frozen=True, slots=True)
class SessionSettings:
    """The session options, each under its own name and with its default. Times are in seconds."""

    app_name: str = "{default}"
    snapshot_name_format: str = "{app_name}-{date}"
    sampling: bool = False
    share_cpu: bool = True
    children: bool = False
    telemetry_limit: float = 3600.0
    telemetry_period: float = 1.0
    recorder_rate: float = 10.0  # Hz
    frozen_after: float = 10.0
    stall_after: float = 0.2
    dead_thread_limit: int = 50
    stack_telemetry: str = "stacks"  # or states
    disable_stack_telemetry: bool = False
    filters: tuple[str, ...] = ()  # the include= and exclude= items, in order
    periodic_perf: float | None = None
    periodic_mem: float | None = None
    used_mem: int | float | None = None  # bytes as an int, or a share of the limit as a float
    max_pause: float = 5.0
    on_exit: bool = False
    triggers: TextFile | None = None
    sampling_settings_path: TextFile | None = None
    target_interpreter: int | None = None
    tracing: str = "off"  # or dynamic or full
    tracing_settings_path: TextFile | None = None
    concrete_classes: bool = False
    no_inlining: bool = False
    alloc_each: int | None = None
    alloc_size_limit: int | None = None
    alloc_count: bool = False
    exceptions: str = "off"  # or on or disable
    probe_rules: tuple[str, ...] = ()  # the probe_on= and like items, in order
    probe_table_length_limit: int = 20_000
    agent_timeout: float = 60.0
    agent_trust_seccomp: bool = False
    disable_alloc: bool = False
    disable_tracing: bool = False
    disable_all: bool = False
    disable_agent: bool = False

    def to_json(self) -> dict[str, Any]:
        """Return a value for `json.dumps`."""
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Read what any release stored: missing fields get defaults, and unknown ones are left."""
        values = known_fields(cls, stored)
        for name, value in values.items():
            if isinstance(value, dict):
                values[name] = TextFile(**known_fields(TextFile, value))
            elif isinstance(value, list):
                values[name] = tuple(value)
        return cls(**values)


def known_fields(kind: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a dataclass: a later release may have stored more."""
    return {field.name: stored[field.name] for field in fields(kind) if field.name in stored}
