"""The one table of options, which drives parsing, help and the reference page."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

from ynp.broker.urls import daemon_name
from ynpd.server.options import values
from ynpd.server.options.syntax import INCLUDE, key
from ynpd.sessions.agent import probe_rules


class Kind(Enum):
    PLAIN = auto()
    REPEATABLE = auto()  # the values make a tuple, which a value of None empties
    PATH = auto()
    FILE = auto()  # a path that becomes a TextFile, so that a client can send the content
    SECRET = auto()  # no message repeats the value


@dataclass(frozen=True, slots=True)
class Option:
    name: str
    value: str  # how help shows the value; empty or in brackets for a flag, which means `on`
    parse: Callable[[str], Any]
    default: str
    meaning: str
    kind: Kind = Kind.PLAIN
    show: Callable[[Any], str] = str  # the reverse of `parse`
    stored_as: str = ""  # the field, if it is not named as the option is

    @property
    def field(self) -> str:
        return self.stored_as or self.name

    @property
    def flag(self) -> bool:
        return not self.value or self.value.startswith("[")

    @property
    def usage(self) -> str:
        return self.name + self.value if self.flag else f"{self.name}={self.value}"


_UNIT_NAMES = {"ms": "milliseconds", "s": "seconds", "h": "hours"}


def _flag(name: str, meaning: str, parse: Callable[[str], bool] = values.switch) -> Option:
    return Option(name, "", parse, "off", meaning)


def _path(name: str, value: str, default: str, meaning: str, kind: Kind = Kind.PATH) -> Option:
    return Option(name, value, values.file_name, default, meaning, kind)


def _globs(name: str, meaning: str) -> Option:
    """All four go to one field, since their order among each other matters."""
    parse = partial(values.probe_rule, name)
    return Option(name, "GLOB", parse, "none", meaning, Kind.REPEATABLE, stored_as="probe_rules")


def _filter(name: str, meaning: str) -> Option:
    """Both kinds go to one field, since their order among each other matters."""
    parse = partial(values.filter_rule, name)
    return Option(name, "PATTERN", parse, "none", meaning, Kind.REPEATABLE, stored_as="filters")


def _duration(name: str, unit: str, least: str, most: str, default: str, meaning: str) -> Option:
    parse = values.duration(unit, least, most)
    bare = f"A bare number is {_UNIT_NAMES[unit]}." if unit else "It needs a unit."
    return Option(
        name,
        "DURATION|off" if default == "off" else "DURATION",
        values.or_off(parse) if default == "off" else parse,
        default,
        f"{meaning} From {least} to {most}. {bare}",
        show=lambda seconds: f"{seconds:.12g}s",
    )


DAEMON_OPTIONS = (
    Option(
        "port",
        "N|MIN-MAX",
        values.ports,
        "10001-10010, then any",
        "The TCP port, or the first free one in a range. 0 is any free port.",
        stored_as="ports",
    ),
    Option(
        "listen",
        "localhost|all|IP|none",
        values.listen,
        "localhost",
        "Where to listen for TCP, always with TLS and a token. localhost is IPv4 and IPv6."
        " With broker_url the default is none.",
    ),
    _path(
        "socket",
        "PATH",
        "ynpd.sock in $RUNTIME_DIRECTORY, which systemd sets, or else in STATE",
        "The Unix socket to listen on.",
    ),
    Option(
        "socket_group",
        "GROUP",
        values.group,
        "the daemon's user only",
        "Let this group use the socket, and so read any process that the daemon can.",
    ),
    _path(
        "state_dir",
        "DIR",
        "$STATE_DIRECTORY, which systemd sets, or else ~/.ynp",
        "STATE, where the daemon keeps its tokens, its certificate and its sessions.",
    ),
    _path(
        "ssl_certificate",
        "PATH",
        "self-signed, kept as STATE/certificate.pem",
        "The certificate chain in PEM, leaf first.",
    ),
    _path("ssl_certificate_key", "PATH", "none", "The private key of ssl_certificate, in PEM."),
    _path("ssl_password_file", "PATH", "none", "A file whose first line is the key's passphrase."),
    _path("ssl_client_ca", "PATH", "none", "Also admit this CA's clients, in the role each names."),
    Option(
        "broker_url",
        "URL",
        values.broker_url,
        "none",
        'Dial out to a NATS broker: nats://HOST:PORT, or "nats://A:PORT,B:PORT" for several nodes.',
        Kind.SECRET,
    ),
    Option("broker_token", "TOKEN", str, "none", "The broker's token.", Kind.SECRET),
    Option(
        "broker_name", "NAME", daemon_name, "the host's name", "The daemon's name at the broker."
    ),
    Option(
        "metrics_port",
        "N|off",
        values.or_off(values.integer(0, 65535)),
        "off",
        "Serve Prometheus metrics over HTTP on this port. 0 is any free port.",
    ),
    Option(
        "metrics_listen",
        "localhost|all|IP",
        values.listen_somewhere,
        "localhost",
        "Where to serve the metrics. They have no TLS. Beyond loopback they need metrics_token.",
    ),
    Option(
        "metrics_token",
        "TOKEN",
        values.bearer_token,
        "none",
        "Serve the metrics only to a scraper with this bearer token.",
        Kind.SECRET,
    ),
    Option(
        "pyroscope_url",
        "URL",
        values.push_url,
        "none",
        "Push profiles to this Pyroscope server. The URL may hold USER:PASSWORD@.",
        Kind.SECRET,
    ),
    _path("pyroscope_headers_file", "PATH", "none", "Headers for it, as `Name: value` lines."),
    Option(
        "otlp_url",
        "URL",
        values.push_url,
        "none",
        "Push profiles to this OTLP/HTTP collector. The URL may hold USER:PASSWORD@.",
        Kind.SECRET,
    ),
    _path("otlp_headers_file", "PATH", "none", "Headers for it, as `Name: value` lines."),
    _path("push_ca", "PATH", "the system's", "The authorities to trust for a push, in PEM."),
    Option(
        "push_label",
        "NAME:VALUE|none",
        values.or_off(values.push_label),
        "none",
        "Add a label to every push. none drops the labels before it.",
        Kind.REPEATABLE,
    ),
    _duration("push_period", "s", "100ms", "10m", "15s", "How often profiles are pushed."),
    Option(
        "push_queue_limit",
        "SIZE",
        values.size("64K", "4G"),
        "64M",
        "The disk space for each server's unsent pushes. Past it, the oldest go. From 64K to 4G.",
    ),
    _path(INCLUDE, "PATH", "none", "Read options from a file, as if written here. Also @PATH."),
    Option(
        "dir",
        "DIR",
        values.snapshot_folder,
        "STATE/snapshots",
        "Where snapshots are saved. May hold {app_name}.",
        Kind.PATH,
    ),
    _path("logdir", "DIR", "STATE/log", "Where each session's log goes, as APP-PID.log."),
    _path("tmpdir", "DIR", "$TMPDIR, or else /tmp", "Where the daemon's temporary files go."),
    Option(
        "auto_attach",
        "all|unit:GLOB|user:NAME|command:GLOB|none",
        values.rule,
        "none",
        "Begin a session for each Python process that matches. none drops the rules before it.",
        Kind.REPEATABLE,
    ),
    Option(
        "max_sessions",
        "N",
        values.integer(1, 100_000),
        "256",
        "Refuse to attach while this many sessions are attached.",
    ),
    Option("max_rate", "HZ", values.rate, "10000", "Refuse to sample faster than this."),
    Option(
        "buffer_limit",
        "SIZE",
        values.size("4K", "64G"),
        "64M",
        "The memory that one recording may hold. Past it, the oldest samples go. From 4K to 64G.",
    ),
    Option(
        "total_buffer_limit",
        "SIZE|auto",
        lambda text: None if text.lower() == "auto" else values.size("64K", "1024G")(text),
        "auto",
        "The memory that all recordings together may hold. Past it, the oldest samples of the"
        " largest go. From 64K to 1024G. auto is 1G, or 4 times buffer_limit if that is more.",
    ),
    Option(
        "cpu_budget",
        "PERCENT%|off",
        values.or_off(values.share(10_000)),
        "50%",
        "The share of one core for all samplers together. Past it, their rates are lowered.",
    ),
    Option(
        "keep_size",
        "SIZE|off",
        values.or_off(values.size("1B", needs_unit=True)),
        "off",
        "Delete the oldest snapshots when all together pass this size. It needs a unit.",
    ),
    _duration("keep_age", "", "1s", "3650d", "off", "Delete snapshots older than this."),
)

SESSION_OPTIONS = (
    Option(
        "app_name",
        "NAME",
        values.app_name,
        "{default}",
        "The application's name. {default} is the name of its script, module or program.",
    ),
    Option(
        "snapshot_name_format",
        "FORMAT",
        values.snapshot_name_format,
        "{app_name}-{date}",
        "A snapshot's file name, with {app_name}, {date}, {datetime} and {pid}. "
        "A name that is taken gets a number.",
    ),
    _flag("sampling", "Start sampling at once."),
    Option(
        "share_cpu",
        "on|off",
        values.switch,
        "on",
        "Let the sampler take a turn on a thread's own CPU to read a stack that changes too fast.",
        show=lambda on: "on" if on else "off",
    ),
    _flag("children", "Also attach to the target's Python descendants, present and future."),
    _duration(
        "telemetry_limit",
        "h",
        "100ms",
        "7d",
        "1h",
        "How much time telemetry and the recorder hold, and how long an ended session is kept.",
    ),
    _path(
        "sampling_settings_path",
        "PATH",
        "STATE/sampling.txt, if it exists",
        "The sampling settings, read again each time that sampling starts.",
        Kind.FILE,
    ),
    _duration("periodic_perf", "s", "100ms", "365d", "off", "Save a snapshot this often."),
    Option(
        "on_exit",
        "snapshot|off",
        values.on_exit,
        "off",
        "Save a snapshot when the target exits.",
        show=lambda on: "snapshot" if on else "off",
    ),
    _path("triggers", "PATH", "STATE/triggers.txt, if it exists", "The triggers.", Kind.FILE),
    _duration("telemetry_period", "ms", "10ms", "1h", "1s", "How often telemetry is taken."),
    Option(
        "recorder_rate",
        "HZ",
        values.rate,
        "10",
        "How often the recorder takes thread states and stacks.",
        show=lambda hertz: f"{hertz:.12g}",
    ),
    _duration("frozen_after", "s", "1ms", "7d", "10s", "When an unmoving thread is frozen."),
    _duration("stall_after", "ms", "1ms", "7d", "200ms", "When a callback stalls its event loop."),
    _duration("max_pause", "s", "1ms", "1h", "5s", "How long a memory snapshot may stop a target."),
    Option(
        "stack_telemetry",
        "stacks|states",
        values.choice("stacks", "states"),
        "stacks",
        "Whether the recorder keeps stacks, or thread states only. Frozen threads and stalls "
        "need stacks.",
    ),
    Option(
        "dead_thread_limit",
        "N",
        values.integer(0),
        "50",
        "How many finished threads stay apart. Older ones merge, and keep their time.",
    ),
    Option(
        "tracing",
        "[=dynamic|full]",
        values.tracing,
        "off",
        "Start tracing at once. dynamic times Python functions outside the filters, and adapts."
        " full times every Python and C function.",
    ),
    _filter(
        "include",
        "Dynamic tracing times these modules, functions or built-in @sets, and by default views"
        " show them in full.",
    ),
    _filter(
        "exclude",
        "Dynamic tracing skips these, and by default views collapse the calls into them."
        " The last match wins.",
    ),
    _flag("concrete_classes", "Name a traced method by the class that it was called on."),
    _path(
        "tracing_settings_path",
        "PATH",
        "STATE/tracing.txt, if it exists",
        "The tracing settings, read again each time that tracing starts.",
        Kind.FILE,
    ),
    _flag("no_inlining", "Fold no traced function into its caller: exact counts at a higher cost."),
    Option(
        "target_interpreter",
        "ID|all",
        values.interpreter,
        "all",
        "Read the stacks of one interpreter only. The main one is 0: the agent records no other.",
    ),
    Option(
        "alloc_each",
        "N|off",
        values.or_off(values.integer(0)),
        "off",
        "Start recording each Nth allocation. 0 leaves only alloc_size_limit. Any other start"
        " uses 1000.",
    ),
    Option(
        "alloc_size_limit",
        "SIZE|off",
        values.or_off(values.size("0")),
        "off",
        "Start recording allocations, and all of at least this size.",
    ),
    _flag("alloc_count", "Start counting allocations, without stacks."),
    Option(
        "exceptions",
        "on|off|disable",
        values.choice("on", "off", "disable"),
        "off",
        "Start or stop recording exceptions. After disable, that cannot be turned on.",
    ),
    _globs(
        "probe_on", f"Turn these probes on. The last match wins. There are {probe_rules.LISTED}."
    ),
    _globs("probe_off", "Turn these probes off."),
    _globs("probe_auto", "Let these probes record only while sampling or tracing runs."),
    _globs("probe_disable", "Make these probes unavailable from now on."),
    Option(
        "probe_table_length_limit",
        "N",
        values.integer(1),
        "20000",
        "The rows that a probe's table holds. Older ones are dropped, and counted.",
    ),
    _duration(
        "agent_timeout", "s", "100ms", "1h", "60s", "How long a recording may wait for the agent."
    ),
    _flag("agent_trust_seccomp", "Load the agent despite a seccomp policy that cannot be checked."),
    Option(
        "used_mem",
        "SIZE|PERCENT%|off",
        values.or_off(values.size_or_share),
        "off",
        "Save a memory snapshot when the RSS reaches this, and again only once it has been under"
        " 90% of it. A percentage is of the cgroup's limit, or else of the host's memory.",
        show=lambda level: f"{level}B" if isinstance(level, int) else f"{level * 100:.12g}%",
    ),
    _duration("periodic_mem", "s", "1s", "365d", "off", "Save a memory snapshot this often."),
    _flag(
        "disable_stack_telemetry",
        "Keep telemetry alone: no thread states, stacks, frozen threads or stalls.",
        values.final_switch,
    ),
    _flag("disable_alloc", "Make the recording of allocations unavailable.", values.final_switch),
    _flag("disable_tracing", "Make tracing unavailable.", values.final_switch),
    _flag(
        "disable_all",
        "The three above, with probe_disable=* and exceptions off for good.",
        values.final_switch,
    ),
    _flag("disable_agent", "Never load anything into a target.", values.final_switch),
)

BY_KEY = {key(option.name): option for option in DAEMON_OPTIONS + SESSION_OPTIONS}

# The first cannot be given without the second.
NEEDS = (
    ("ssl_certificate", "ssl_certificate_key"),
    ("ssl_certificate_key", "ssl_certificate"),
    ("ssl_password_file", "ssl_certificate_key"),
    ("metrics_listen", "metrics_port"),
    ("metrics_token", "metrics_port"),
    ("pyroscope_headers_file", "pyroscope_url"),
    ("otlp_headers_file", "otlp_url"),
    ("broker_token", "broker_url"),
    ("broker_name", "broker_url"),
)

_ALLOC = ("alloc_each", "alloc_size_limit", "alloc_count")
_AGENT = (*_ALLOC, "tracing", "exceptions", "probe_on", "probe_auto")

# The key cannot be given with any of these, unless that one is off.
FORBIDS = {
    "disable_stack_telemetry": ("stack_telemetry",),
    "disable_alloc": _ALLOC,
    "disable_tracing": ("tracing",),
    "disable_all": (*_AGENT, "stack_telemetry"),
    "disable_agent": _AGENT,
}
