"""What the handlers of every area start from."""

import threading

from grpc import ServicerContext

from ynpd.sessions.host import Host


class Area:
    """Its handlers import what they need when called, since `ynp dump` loads every area."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._registry = host.registry
        self._library = host.library
        self._sources = host.sources


def cancellation(context: ServicerContext) -> threading.Event:
    cancelled = threading.Event()
    if not context.add_callback(cancelled.set):  # the client has gone already
        cancelled.set()
    return cancelled
