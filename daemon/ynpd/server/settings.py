"""The daemon's own settings, as its options leave them."""

from dataclasses import dataclass, field
from pathlib import Path

from ynpd.sessions.settings import HostSettings


@dataclass(frozen=True, slots=True)
class DaemonSettings:
    socket: Path
    state_dir: Path
    host: HostSettings
    socket_group: int | None = None
    ports: range | None = None  # None: 10001 to 10010, then any
    listen: str = "localhost"  # or all, none or an IP address
    ssl_certificate: Path | None = None
    ssl_certificate_key: Path | None = None
    ssl_password_file: Path | None = None
    ssl_client_ca: Path | None = None
    broker_url: str | None = field(default=None, repr=False)
    broker_token: str | None = field(default=None, repr=False)
    broker_name: str | None = None
    metrics_port: int | None = None
    metrics_listen: str = "localhost"  # or all, or an IP address
    metrics_token: str | None = field(default=None, repr=False)
    pyroscope_url: str | None = field(default=None, repr=False)
    pyroscope_headers_file: Path | None = None
    otlp_url: str | None = field(default=None, repr=False)
    otlp_headers_file: Path | None = None
    push_ca: Path | None = None
    push_label: tuple[tuple[str, str], ...] = ()
    push_period: float = 15.0
    push_queue_limit: int = 64 << 20
