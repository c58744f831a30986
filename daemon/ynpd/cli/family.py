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
from ynpd.cli import wording


class Family:
    """Starts each recording once any process can, and ends it in the rest at its duration."""

    def __init__(self, session: ynp.Session) -> None:
        self._reasons: list[str] = []  # why a process was not recorded
        self._left_out: set[int] = set()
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
            self._session.start(name, duration=duration, clock=clock)
            seconds = min(end - time.monotonic(), threading.TIMEOUT_MAX)
            self._timers.append(timer := threading.Timer(seconds, self._cut_off, [name]))
            timer.daemon = True
            timer.start()

    def take_stock(self, name: str) -> None:
        """Note where the recording has not begun. Once it is stopped, the daemon forgets that."""
        for each in self._session.status().recordings:
            if each.recording == requests.recording(name):
                self._left_out.update(each.unrecorded_pids)
                if reason := each.failure.partition("\n")[0] or each.pending_reason:
                    self._reasons.append(reason)

    def gaps(self) -> str:
        """The processes that were not recorded, if any, and the first reason."""
        if not self._reasons:
            return ""
        root = self._session.info.pid
        names = [f"{root} (the parent)"] * (root in self._left_out)
        names += map(str, sorted(self._left_out - {root}))
        which = f" Left out: {wording.some(names)}." if names else ""
        return f"The agent did not record every process.{which} {self._reasons[0]}"

    def _wait_for_any(self, name: str) -> None:
        try:
            self._session.wait_started(name)
        except ynp.Error:
            states = {each.recording: each.state for each in self._session.info.recordings}
            if states.get(requests.recording(name)) != RECORDING_STATE_RUNNING:
                raise

    def _cut_off(self, name: str) -> None:
        with suppress(ynp.Error, ValueError):  # the latter is gRPC's for a closed channel
            self.take_stock(name)
            self._session.stop(name)
