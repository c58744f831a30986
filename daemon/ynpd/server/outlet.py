"""The seam at which the layers above add a way out of the daemon: a broker, a push, metrics."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ynpd.server.settings import DaemonSettings
from ynpd.sessions.host import Host


@dataclass(frozen=True, slots=True)
class Figure:
    """A number about an outlet's own health."""

    name: str  # lower case, with its unit: push_queue_bytes
    meaning: str
    value: float
    cumulative: bool = False  # it counts from the daemon's start, and never falls
    labels: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Context:
    settings: DaemonSettings
    host: Host
    outlets: Sequence["Outlet"]
    # Binds a private Unix socket that admits whom the TCP port would, over TLS. Only in `open`.
    secure_socket: Callable[[], Path]


class Outlet:
    """The daemon calls these in this order. Each is optional."""

    def open(self, context: Context) -> Iterable[str]:
        """Take what it needs, or raise a Refusal. Return lines for the log."""
        return ()

    def start(self) -> None:
        """The sessions and the server run."""

    def figures(self) -> Iterable[Figure]:
        """From any thread, and without waiting."""
        return ()

    def finish(self) -> None:
        """The daemon is about to end its sessions."""

    def close(self) -> None:
        """The server has stopped, or never started."""
