"""Lets all channels of a process share one connection to each broker."""

import atexit
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from ynp.background_loop import BackgroundLoop
from ynp.broker.caller import Caller
from ynp.broker.entrance import Entrance
from ynp.broker.urls import Broker

T = TypeVar("T")


class _Shared:
    def __init__(self, broker: Broker, token: str) -> None:
        self.leases = 0
        self.caller = Caller(broker, token)
        self.loop = BackgroundLoop("broker")
        self._running = self.loop.start(self.caller.link.run())

    def close(self) -> None:
        self.loop.run(self.caller.finish())
        self.loop.stop()


_lock = threading.Lock()
_shared: dict[tuple[Broker, str], _Shared] = {}


class Lease:
    """The connection is made for the first lease, and closed with the last."""

    def __init__(self, broker: Broker, token: str | None) -> None:
        token = token or os.environ.get("YNP_BROKER_TOKEN", "")
        self._key = broker, token.removeprefix("\ufeff").strip()
        with _lock:
            if self._key not in _shared:
                _shared[self._key] = _Shared(*self._key)
            self._shared = _shared[self._key]
            self._shared.leases += 1
        self._closed = False
        self._entrances: list[Entrance] = []
        self.caller = self._shared.caller

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self._shared.loop.run(work)

    def entrance(self, name: str) -> str:
        """The name of an abstract Unix socket that leads to this daemon while the lease lasts."""
        self._entrances.append(entrance := Entrance(self.caller, name))
        self.run(entrance.open())
        return entrance.socket_name

    def close(self) -> None:
        if self._closed or _shared.get(self._key) is not self._shared:  # after a fork, or at exit
            return
        self._closed = True
        for entrance in self._entrances:
            self.run(entrance.close())
        with _lock:
            self._shared.leases -= 1
            if self._shared.leases:
                return
            del _shared[self._key]
        self._shared.close()


@atexit.register
def _close_all() -> None:
    """Or the daemons would hold our tunnels until they miss us."""
    while _shared:
        _shared.popitem()[1].close()


os.register_at_fork(after_in_child=_shared.clear)  # their threads are not in the child
