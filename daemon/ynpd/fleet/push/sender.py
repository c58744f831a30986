"""Empties one server's queue in a thread of its own, and backs off while the server fails."""

import asyncio
import logging
import random
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ynpd.fleet.push.endpoint import Answer, Endpoint, Verdict
from ynpd.fleet.push.spool import Push, Spool
from ynpd.server.outlet import Figure

_log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 60.0
LONGEST_RETRY_AFTER_SECONDS = 900.0
DOUBTFUL_TRIES = 5

_REASONS = ("queue_full", "rejected", "too_large", "disk_error", "damaged")
_QUIET_SECONDS = 600.0  # between two lines of one kind in the log


def pause_after(failures: int, asked_seconds: float) -> float:
    """Chance keeps many hosts from coming back to a server together."""
    longest = min(FIRST_PAUSE_SECONDS * 2.0 ** min(failures - 1, 30), LONGEST_PAUSE_SECONDS)
    return min(asked_seconds, LONGEST_RETRY_AFTER_SECONDS) + random.uniform(longest / 2, longest)


class Sender:
    def __init__(self, endpoint: Endpoint, folder: Path, limit_bytes: int) -> None:
        self.endpoint = endpoint
        self.spool = Spool(folder, limit_bytes, self.drop)
        self._name = endpoint.dialect.name
        self._counting = threading.Lock()
        self._dropped = dict.fromkeys(_REASONS, 0)
        self._sent = self._sent_bytes = self._failures = 0
        self._taken_at: float | None = None
        self._logged_at: dict[str, float] = {}
        self._complained = False
        self._more = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"push {self._name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(self, push: Push) -> None:
        self.spool.put(push)
        self._more.set()

    def drop(self, reason: str, why: str) -> None:
        with self._counting:
            self._dropped[reason] += 1
        self._warn(reason, f"dropped a push to {self._name}: {why}")

    def finish(self) -> None:
        """Send what is left without another pause, and stop at the first failure."""
        self._closing.set()
        self._more.set()

    def wait(self, seconds: float) -> None:
        with suppress(RuntimeError):  # it never started
            self._thread.join(max(seconds, 0))

    def figures(self) -> Iterator[Figure]:
        labels = {"endpoint": self._name}
        for name, meaning, value, cumulative in (
            ("push_sent", "Pushes that the server took.", self._sent, True),
            ("push_sent_bytes", "The bodies of those pushes.", self._sent_bytes, True),
            ("push_failures", "Tries that the server did not take.", self._failures, True),
            ("push_queue_length", "Pushes that wait on disk.", len(self.spool), False),
            ("push_queue_bytes", "The disk space that they take.", self.spool.size_bytes, False),
        ):
            yield Figure(name, meaning, value, cumulative, labels)
        for reason in _REASONS:
            value, why = self._dropped[reason], {**labels, "reason": reason}
            yield Figure("push_dropped", "Pushes that were given up.", value, True, why)
        if self._taken_at:
            meaning = "When the server last took a push."
            yield Figure(
                "push_last_success_timestamp_seconds", meaning, self._taken_at, False, labels
            )

    def _run(self) -> None:
        with asyncio.Runner() as runner:
            self._send_all(runner)
            runner.run(self.endpoint.close())

    def _send_all(self, runner: asyncio.Runner) -> None:
        failures = doubts = 0
        while True:
            self._more.clear()
            closing = self._closing.is_set()
            try:
                oldest = self.spool.oldest()
            except OSError as error:
                self._warn("shortage", f"cannot read {error.filename} for now: {error.strerror}")
                if self._closing.wait(FIRST_PAUSE_SECONDS):
                    return
                continue
            if not oldest:
                if closing:
                    return
                self._more.wait()
                continue
            number, push = oldest
            try:
                answer = runner.run(self.endpoint.offer(push))
            except Exception as error:  # the thread must outlive whatever a server says
                answer = Answer(Verdict.DOUBTFUL, type(error).__name__)
            doubts += answer.verdict is Verdict.DOUBTFUL
            if answer.verdict in (Verdict.TAKEN, Verdict.REJECTED) or doubts >= DOUBTFUL_TRIES:
                self.spool.remove(number)
                self._settle(push, answer)
                failures = doubts = 0
                continue
            self.spool.put_back(number)
            failures += 1
            self._failures += 1
            line = f"cannot push to {self.endpoint.url}, and will try again: {answer.why}"
            self._complained |= self._warn("failure", line)
            if closing:
                return
            self._closing.wait(pause_after(failures, answer.wait_seconds))

    def _settle(self, push: Push, answer: Answer) -> None:
        if answer.verdict is not Verdict.TAKEN:
            self._failures += 1
            self.drop("rejected", answer.why)
            return
        self._sent += 1
        self._sent_bytes += len(push.body)
        self._taken_at = time.time()
        if self._complained:
            self._complained = False
            _log.info("pushing to %s works again", self.endpoint.url)

    def _warn(self, kind: str, line: str) -> bool:
        now = time.monotonic()
        if due := now - self._logged_at.get(kind, -_QUIET_SECONDS) >= _QUIET_SECONDS:
            self._logged_at[kind] = now
            _log.warning("%s", line)
        return due
