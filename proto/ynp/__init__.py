"""The client for ynpd. The names below and the messages in `ynp.v1` are its public interface.

with ynp.connect() as client, client.attach(pid) as session:
    session.sample("5s")
    for row in session.capture().grid(no_idle=True, limit=5).rows:
        print(row.name, row.self_ns)
"""

from ynp.client import Client, connect
from ynp.errors import (
    AccessDenied,
    BadSnapshot,
    Error,
    Forbidden,
    InvalidArgument,
    LimitExceeded,
    NoSuchProcess,
    NotFound,
    NotPython,
    StorageError,
    Unauthenticated,
    Unavailable,
    UnsupportedPython,
    UntrustedCertificate,
    WrongState,
)
from ynp.requests import Selectors
from ynp.session import Session
from ynp.sources import Snapshot, Source

__all__ = [
    "AccessDenied",
    "BadSnapshot",
    "Client",
    "Error",
    "Forbidden",
    "InvalidArgument",
    "LimitExceeded",
    "NoSuchProcess",
    "NotFound",
    "NotPython",
    "Selectors",
    "Session",
    "Snapshot",
    "Source",
    "StorageError",
    "Unauthenticated",
    "Unavailable",
    "UnsupportedPython",
    "UntrustedCertificate",
    "WrongState",
    "connect",
]
