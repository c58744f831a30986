"""The client for ynpd. The names below and the messages in `ynp.v1` are its public interface.

with ynp.connect() as client, client.attach(pid) as session:
    session.sample("5s")
    for row in session.capture().grid(no_idle=True, limit=5).rows:
        print(row.name, row.self_ns)
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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


_HOMES = {
    "Client": "client",
    "connect": "client",
    "Selectors": "requests",
    "Session": "session",
    "Snapshot": "sources",
    "Source": "sources",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load gRPC, and its 20 MB, only for a program that wants more than the messages."""
        if name in __all__:
            return getattr(import_module(f"ynp.{_HOMES.get(name, 'errors')}"), name)
        if name == "v1":
            import_module("ynp.client")  # and with it every module of messages
        if name.isidentifier() and find_spec(f"ynp.{name}"):
            return import_module(f"ynp.{name}")
        raise AttributeError(f"module 'ynp' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
