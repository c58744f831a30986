"""What every session always records: telemetry, and thread states and stacks at a low rate."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Protocol

from ynp.v1 import common_pb2, session_pb2
from ynp_attach.errors import AttachError
from ynp_attach.records import Batch
from ynp_attach.sampler import Detail, Sampler, SamplerSettings
from ynp_attach.target import Target
from ynpd.profile.model import RECORDER, TELEMETRY
from ynpd.sessions.frozen import FrozenWatcher
from ynpd.sessions.holdings import Holdings
from ynpd.sessions.intake import feed
from ynpd.sessions.sampler_run import SamplerRun
from ynpd.sessions.settings import SessionSettings
from ynpd.sessions.stalls import StallWatcher
from ynpd.sessions.status import recording_status
from ynpd.sessions.text import valid_text
from ynpd.sessions.totals import ReadingTotals, TickTotals

_log = logging.getLogger(__name__)

# Waking Python costs more than many ticks do. A query drains for itself.
_DRAIN_PERIOD_SECONDS = 5.0
_DRAINS_IN_A_RING = 16
_RETRY_SECONDS = 60.0


class Watcher(Protocol):
    """Finds episodes, with the help of what one sampler sees."""

    def on_batch(self, batch: Batch) -> None: ...

    def close(self) -> None: ...


class FlightRecorder:
    """Any thread may read it, and may call `interrupt`. Only the session's own changes it."""

    def __init__(
        self,
        running: bool,
        settings: SessionSettings,
        max_rate: float,
        holdings: Holdings,
        wake: Callable[[], None],
    ) -> None:
        self.running = running  # also between one sampler and the next, and with no Python
        self.failure = ""  # until the next try
        self.ticks, self.readings = TickTotals(), ReadingTotals()
        self.launched_at = 0.0  # by the monotonic clock
        self._spent: tuple[int, Sampler | None] = (0, None)  # by earlier samplers, and by this one
        self._retry_at = 0.0
        self._settings = settings
        self._max_rate = max_rate
        self._holdings = holdings
        self._wake = wake
        self._target: Target | None = None
        self._run: SamplerRun | None = None
        self._watchers: list[Watcher] = []
        self._resources = ExitStack()

    @property
    def at_work(self) -> bool:
        return self._run is not None

    @property
    def rate_hz(self) -> float:
        return min(self._settings.recorder_rate, self._max_rate)

    @property
    def cpu_ns(self) -> int:
        earlier_ns, sampler = self._spent
        return earlier_ns + (sampler.cpu_ns if sampler else 0)

    def use(self, target: Target | None) -> None:
        """Go on in this Python, or wait while there is none."""
        if not target:
            self.retire()
        elif not self._target or time.monotonic() >= self._retry_at:
            self.failure = ""
        self._target = target
        self._resume()

    def configure(self, settings: SessionSettings) -> None:
        if self._essentials(settings) != self._essentials(self._settings):
            self.retire()
        self._settings = settings
        self._resume()

    def switch(self, running: bool) -> None:
        self.running, self.failure = running, ""
        if not running:
            self.retire()
        self._resume()

    def clear(self) -> None:
        self.retire()
        self._holdings.clear_always_on()
        self._resume()

    def drain(self, flush: bool) -> None:
        if self._run:
            self._run.drain(flush)

    def tend(self) -> bool:
        """Retire a sampler that has ended, which wakes the session. True if there was one."""
        if over := bool(self._run and self._run.over):
            self.retire()
        return over

    def retire(self) -> None:
        self._resources.close()
        if self._run:
            self._fail(self._run.failure)
            self._run, self._spent = None, (self.cpu_ns, None)

    def interrupt(self) -> None:
        """Leave the target alone from now on, even if the session's thread is stuck."""
        if run := self._run:
            run.stop()

    def statuses(self, ended: bool) -> list[session_pb2.RecordingStatus]:
        """The recorder's, and then telemetry's."""
        running = self.running and not self.failure and not ended
        has_threads = running and not self._settings.disable_stack_telemetry
        held, readings = self._holdings.buffers[RECORDER].summary(), self._holdings.telemetry
        recorder = recording_status(RECORDER, has_threads, held.span_ns, held.samples)
        recorder.settings.rate_hz = self.rate_hz
        recorder.health.CopyFrom(held.health)
        telemetry = recording_status(TELEMETRY, running, readings.span_ns(), len(readings))
        telemetry.settings.rate_hz = 1 / self._settings.telemetry_period
        recorder.failure = telemetry.failure = valid_text(self.failure)
        return [recorder, telemetry]

    def _essentials(self, settings: SessionSettings) -> tuple[object, ...]:
        return self._wanted(settings), settings.stall_after, settings.telemetry_limit

    def _wanted(self, settings: SessionSettings) -> SamplerSettings:
        wanted = SamplerSettings(
            min(settings.recorder_rate, self._max_rate),
            share_cpu=settings.share_cpu,
            reading_period_ns=round(settings.telemetry_period * 1e9),
            date_cpu=True,
            interpreter=settings.target_interpreter,
        )
        if settings.disable_stack_telemetry:
            return replace(wanted, detail=Detail.NOTHING)
        if settings.stack_telemetry == "states":
            return replace(wanted, detail=Detail.STATES)
        return replace(wanted, still_after_ns=round(settings.frozen_after * 1e9))

    def _resume(self) -> None:
        if self._target and self.running and not self._run and not self.failure:
            try:
                self._launch(self._target)
            except AttachError as error:
                # After an exit or an exec, what happens next is for the session to say.
                if self._target.current():
                    self._fail(str(error))

    def _fail(self, failure: str) -> None:
        self.failure, self._retry_at = failure, time.monotonic() + _RETRY_SECONDS

    def _launch(self, target: Target) -> None:
        settings, holdings = self._settings, self._holdings
        wanted = self._wanted(settings)
        with ExitStack() as resources:
            self._watchers = []
            if wanted.detail is Detail.STACKS:  # an episode holds a stack
                for kind in (FrozenWatcher, StallWatcher):
                    self._watchers.append(kind(target, settings, holdings.episodes))
                    resources.callback(self._watchers[-1].close)
            rate_hz = wanted.rate_hz or 0
            holdings.buffers[RECORDER].configure(rate_hz=rate_hz, clock=common_pb2.CLOCK_WALL)
            period = min(_DRAIN_PERIOD_SECONDS, settings.telemetry_limit / _DRAINS_IN_A_RING)
            sampler = Sampler(target, wanted)
            self._spent, self.launched_at = (self.cpu_ns, sampler), time.monotonic()
            self._run = SamplerRun(sampler, self._take, self._wake, period)
            resources.callback(self._run.close)
            self._resources = resources.pop_all()

    def _take(self, batch: Batch) -> None:
        holdings = self._holdings
        feed(holdings.buffers[RECORDER], batch)
        holdings.telemetry.append(batch.readings)
        self.ticks, self.readings = self.ticks.plus(batch), self.readings.plus(batch.readings)
        holdings.episodes.expire(time.time_ns())
        for watcher in tuple(self._watchers):
            try:
                watcher.on_batch(batch)
            except Exception:  # the recording is worth more than its episodes
                _log.exception("%s failed", type(watcher).__name__)
                self._watchers.remove(watcher)
