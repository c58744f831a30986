"""Records a family with the agent, although some of its processes may never load it.

The master of uWSGI runs no Python code, and the parent of a pool may wait for as long as it works.
"""

import threading
import time
from contextlib import suppress
from typing import Self

import ynp
from ynp import requests, times
from ynp.v1.session_pb2 import RECORDING_STATE_RUNNING


class Family:
    """Starts each recording once any process can, and ends it in the rest at its duration."""

    def __init__(self, session: ynp.Session) -> None:
        self.gaps: list[str] = []  # why a process was not recorded
        self._session = session
        self._timers: list[threading.Timer] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for timer in self._timers:
            timer.cancel()

    def start(self, name: str, duration: float | str | None, clock: str | None) -> None:
        self._wait_for_any(name)
        if clock:
            self._session.start(name, clock=clock)
            self._wait_for_any(name)
            self._session.clear(name)
        if duration:
            end = time.monotonic() + times.duration(duration).ToNanoseconds() / 1e9
            self._session.start(name, duration=duration, clock=clock)  # this waits for the rest
            seconds = min(end - time.monotonic(), threading.TIMEOUT_MAX)
            self._timers.append(timer := threading.Timer(seconds, self._cut_off, [name]))
            timer.daemon = True
            timer.start()

    def _wait_for_any(self, name: str) -> None:
        try:
            self._session.wait_started(name)
        except ynp.Error:
            states = {each.recording: each.state for each in self._session.info.recordings}
            if states.get(requests.recording(name)) != RECORDING_STATE_RUNNING:
                raise

    def _cut_off(self, name: str) -> None:
        with suppress(ynp.Error, ValueError):  # the latter is gRPC's for a closed channel
            statuses = self._session.status().recordings
            self.gaps.extend(each.pending_reason for each in statuses if each.pending_reason)
            self._session.stop(name)
