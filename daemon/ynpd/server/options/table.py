"""The one table of options, which drives parsing and help."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ynpd.server.options import values
from ynpd.sessions.settings import HostSettings


@dataclass(frozen=True, slots=True)
class Option:
    """An option. Its name is also that of a field of `DaemonSettings` or `SessionSettings`."""

    name: str
    value: str  # how help shows the value; empty for a flag, which also takes on or off
    parse: Callable[[str], object]
    meaning: str
    default: str


@dataclass(frozen=True, slots=True)
class DaemonSettings:
    socket: Path
    state_dir: Path
    dir: Path
    host: HostSettings
    socket_group: int | None = None
    ports: range | None = None  # None: 10001 to 10010, then any
    listen: str = "localhost"  # or all, none or an IP address
    ssl_certificate: Path | None = None
    ssl_certificate_key: Path | None = None
    ssl_password_file: Path | None = None


DAEMON_OPTIONS = (
    Option("listen", "WHERE", str, "Where to listen for TCP.", "localhost"),
    Option("socket", "PATH", values.path, "The Unix socket to listen on.", "STATE/ynpd.sock"),
    Option(
        "socket_group",
        "GROUP",
        values.group,
        "Let this group use the socket, and so read any process that the daemon can.",
        "the daemon's user only",
    ),
    Option("state_dir", "DIR", values.path, "STATE, where the daemon keeps its files.", "~/.ynp"),
    Option(
        "dir",
        "DIR",
        values.snapshot_folder,
        "Where snapshots are saved. May hold {app_name}.",
        "STATE/snapshots",
    ),
)

SESSION_OPTIONS = (
    Option(
        "app_name",
        "NAME",
        values.app_name,
        "The application's name. {default} is the name of its script, module or program.",
        "{default}",
    ),
    Option(
        "snapshot_name_format",
        "FORMAT",
        values.snapshot_name_format,
        "A snapshot's file name, with {app_name}, {date}, {datetime} and {pid}. "
        "A name that is taken gets a number.",
        "{app_name}-{date}",
    ),
    Option("sampling", "", values.switch, "Start sampling at once.", "off"),
    Option(
        "share_cpu",
        "on|off",
        values.switch,
        "Let the sampler take a turn on a thread's own CPU to read a stack that changes too fast.",
        "on",
    ),
)

# Refused, never ignored, until their feature exists.
RESERVED_NAMES = (
    *("port", "options_file", "logdir", "tmpdir", "auto_attach"),
    *("ssl_certificate", "ssl_certificate_key", "ssl_password_file", "ssl_client_ca"),
    *("broker_url", "broker_token", "broker_name"),
    *("telemetry_limit", "telemetry_period", "recorder_rate", "dead_thread_limit"),
    *("frozen_after", "stall_after", "max_pause", "stack_telemetry", "disable_stack_telemetry"),
    *("tracing", "include", "exclude", "concrete_classes", "no_inlining", "target_interpreter"),
    *("sampling_settings_path", "tracing_settings_path"),
    *("alloc_each", "alloc_size_limit", "alloc_count", "exceptions"),
    *("probe_on", "probe_off", "probe_auto", "probe_disable", "probe_table_length_limit"),
    *("used_mem", "periodic_perf", "periodic_mem", "on_exit", "triggers"),
    *("disable_alloc", "disable_tracing", "disable_all", "disable_agent"),
)
