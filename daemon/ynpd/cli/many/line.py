"""A connection to one host that is made again whenever it breaks, until it is given up."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import ynp
from ynp.hosts import Hosts
from ynpd.cli.many.pace import Pace

T = TypeVar("T")

_RETRY_SECONDS = 0.5


class Line:
    """One thread calls through it. Any may read it, and give it up."""

    def __init__(self, hosts: Hosts, name: str, pace: Pace) -> None:
        self.address = hosts.address(name)
        self.silent_since: float | None = None  # the first call that has had no answer
        self._hosts, self._name, self._pace = hosts, name, pace
        self._client: ynp.Client | None = None
        self._given_up = threading.Event()

    def once(
        self, work: Callable[[ynp.Client], T], slot: AbstractContextManager[object] | None = None
    ) -> T:
        """Waiting for a slot is not the host's silence."""
        try:
            if not (client := self._client):
                with self._pace.connecting:
                    self._expect()
                    client = self._client = self._hosts.connect(self._name)
            with slot or nullcontext():
                self._expect()
                result = work(client)
        except ynp.Unavailable:
            self.hang_up()  # gRPC would wait longer and longer before it tried again
            raise
        except ynp.Error:
            self.silent_since = None
            raise
        self.silent_since = None
        return result

    def patiently(
        self, work: Callable[[ynp.Client], T], slot: AbstractContextManager[object] | None = None
    ) -> T:
        while True:
            try:
                return self.once(work, slot)
            except ynp.Unavailable:
                if self._given_up.wait(_RETRY_SECONDS):
                    raise

    def heard(self) -> None:
        """A long call is getting on."""
        self.silent_since = time.monotonic()

    def give_up(self) -> None:
        self._given_up.set()
        self.hang_up()

    def hang_up(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def _expect(self) -> None:
        if self._given_up.is_set():
            raise ynp.Unavailable(f"{self.address} has been given up.")
        self.silent_since = self.silent_since or time.monotonic()
