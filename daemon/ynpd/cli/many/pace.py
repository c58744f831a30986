"""Keeps the hosts of a recording in step, and bounds how many are served at once."""

import threading
import time

from ynp.hosts import AT_ONCE

_STRAGGLER_SECONDS = 15.0
_DOWNLOADS_AT_ONCE = 8


class Pace:
    def __init__(self, hosts: int) -> None:
        self.stopped = threading.Event()
        self.connecting = threading.Semaphore(AT_ONCE)
        self.downloading = threading.Semaphore(_DOWNLOADS_AT_ONCE)
        # Between two looks at a host, so that the client's work does not grow with their number.
        self.period = min(max(0.03 * hosts, 5.0), 30.0)
        self.brisk_period = min(max(0.03 * hosts, 0.5), 30.0)  # while a process awaits the agent
        self._lock = threading.Lock()
        self._awaited = hosts
        self._last_arrival = time.monotonic()
        self._begun = threading.Event()
        self._begun_at = 0.0

    def arrive(self) -> None:
        """A host is ready to start, or never will be."""
        with self._lock:
            self._awaited -= 1
            self._last_arrival = time.monotonic()
        if not self._awaited:
            self._begin()

    def await_start(self) -> float:
        """Wait for the others, while they keep coming. Return the moment of the start."""
        while not self._begun.wait(self._last_arrival + _STRAGGLER_SECONDS - time.monotonic()):
            if time.monotonic() >= self._last_arrival + _STRAGGLER_SECONDS:
                self._begin()
        return self._begun_at

    def stop(self) -> None:
        self.stopped.set()
        self._begin()

    def _begin(self) -> None:
        with self._lock:
            self._begun_at = self._begun_at or time.monotonic()
        self._begun.set()
