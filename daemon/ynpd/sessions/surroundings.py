"""What all the sessions of a host share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ynpd.profile.buffer_pool import BufferPool
from ynpd.sessions.agent.claims import Claims
from ynpd.sessions.library import Library
from ynpd.sessions.logs import SessionLogs
from ynpd.sessions.settings import HostSettings
from ynpd.sessions.store import Store

if TYPE_CHECKING:
    from ynpd.sessions.session import Session


@dataclass(frozen=True, slots=True)
class Surroundings:
    settings: HostSettings
    library: Library
    logs: SessionLogs
    store: Store
    pool: BufferPool
    on_change: Callable[["Session"], None]  # must not wait
    claims: Claims = field(default_factory=Claims)
