"""A session's sampling: one buffer, filled by one sampler after another."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from ynp.v1 import common_pb2, session_pb2
from ynp_attach.cpython.runtime import has_gil
from ynp_attach.errors import AttachError
from ynp_attach.records import Batch
from ynp_attach.sampler import MIN_RATE_HZ, Sampler, SamplerSettings
from ynp_attach.target import Target
from ynpd.profile.model import SAMPLING, TASKS
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.holdings import PROFILED, Holdings
from ynpd.sessions.intake import feed
from ynpd.sessions.sampler_run import SamplerRun
from ynpd.sessions.sampling_plan import SamplingState
from ynpd.sessions.settings import SessionSettings
from ynpd.sessions.status import recording_status
from ynpd.sessions.task_run import TaskRun
from ynpd.sessions.text import valid_text
from ynpd.sessions.totals import TickTotals


class SamplingRecorder:
    """Any thread may read it, and may call `interrupt`. Only the session's own changes it.

    The exceptions are `options` and `throttle_hz`, which take effect at the next `tend`.
    """

    def __init__(self, state: SamplingState, holdings: Holdings, wake: Callable[[], None]) -> None:
        self.state = state
        self.options = SessionSettings()
        self.throttle_hz: float | None = None
        self.ticks = TickTotals()
        self._holdings = holdings
        self._buffer = holdings.buffers[SAMPLING]
        self._wake = wake
        self._target: Target | None = None
        self._run: SamplerRun | None = None
        self._tasks: TaskRun | None = None
        self._settings: SamplerSettings | None = None
        self._spent: tuple[int, Sampler | None] = (0, None)  # by earlier samplers, and by this one

    def use(self, target: Target | None) -> None:
        """Go on in this Python, or wait while there is none."""
        if not target:
            self.retire()
        self._target = target
        self._resume()

    def start(self, state: SamplingState) -> None:
        """Start, or go on with new settings. If those fail, go on as before."""
        target = self._target
        gil_clock = state.plan.clock == common_pb2.CLOCK_GIL
        if target and gil_clock and not has_gil(target.memory, target.runtime):
            cause = f"Process {target.info.pid} is free-threaded and has no GIL to measure."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Use the wall or cpu clock.")
        self.retire()
        try:
            self._launch(state, state.plan.duration_ns)
        except AttachError:
            self._resume()
            raise
        self.state = state

    def obey(self, state: SamplingState) -> None:
        """Do what another recorder does. A failure shows in the status."""
        if state != self.state:
            self.retire()
            self.state = state
            self._resume()

    def stop(self) -> None:
        self.retire()
        self.state = self.state.stopped()

    def clear(self) -> None:
        self.retire()
        self._holdings.clear_profiled()
        self._resume()

    def flush(self) -> None:
        if self._run:
            self._run.drain(flush=True)
        if self._tasks:
            self._tasks.flush()

    @property
    def at_work(self) -> bool:
        return self._run is not None

    @property
    def rate_hz(self) -> float:
        """What the CPU budget allows of the rate asked for."""
        return self._wanted(self.state).rate_hz or 0

    @property
    def cpu_ns(self) -> int:
        earlier_ns, sampler = self._spent
        return earlier_ns + (sampler.cpu_ns if sampler else 0)

    def tend(self) -> bool:
        """Retire a sampler that has ended or has outdated settings. True if there was one."""
        if self._run and (self._run.over or self._settings != self._wanted(self.state)):
            self.retire()
            return True
        return False

    def retire(self) -> None:
        """End the sampler, but not the recording, unless that is why the sampler ended."""
        if run := self._run:
            run.stop()
            if tasks := self._tasks:
                self._tasks = None
                tasks.close()
            run.close()
            self._run, self._spent = None, (self.cpu_ns, None)
            if run.failure or run.elapsed:
                self.state = self.state.stopped(run.failure)

    def interrupt(self) -> None:
        """Leave the target alone from now on, even if the session's thread is stuck."""
        if run := self._run:
            run.stop()

    def status(self, ended: bool) -> session_pb2.RecordingStatus:
        state = self.state  # read first: once it is not running, the buffer is whole
        plan, held, running = state.plan, self._buffer.summary(), state.running and not ended
        rate_hz = self._wanted(state).rate_hz
        status = recording_status(SAMPLING, running, held.span_ns, held.samples)
        status.settings.CopyFrom(
            session_pb2.SamplingSettings(
                rate_hz=plan.rate_hz, clock=plan.clock, blocking=plan.blocking, tasks=plan.tasks
            )
        )
        status.health.CopyFrom(held.health)
        status.failure = valid_text(state.failure)
        if running and rate_hz and rate_hz != plan.rate_hz:
            status.throttled_rate_hz = rate_hz
        if plan.duration_ns:
            status.settings.duration.FromNanoseconds(plan.duration_ns)
        return status

    def _resume(self) -> None:
        """Start the next sampler of a running recording, for what is left of its duration."""
        if not self.state.running or self._run:
            return
        left_ns = self.state.left_ns()
        if left_ns is not None and left_ns <= 0:
            self.state = self.state.stopped()
            return
        try:
            self._launch(self.state, left_ns)
        except AttachError as error:
            # After an exit or an exec, what happens next is for the session to say.
            if self._target and self._target.current():
                self.state = self.state.stopped(str(error))

    def _wanted(self, state: SamplingState) -> SamplerSettings:
        plan = state.plan
        rate_hz = min(plan.rate_hz, max(self.throttle_hz or plan.rate_hz, MIN_RATE_HZ))
        return SamplerSettings(
            rate_hz,
            plan.blocking,
            share_cpu=self.options.share_cpu,
            interpreter=self.options.target_interpreter,
        )

    def _take(self, batch: Batch) -> None:
        feed(self._buffer, batch)
        self.ticks = self.ticks.plus(batch)

    def _launch(self, state: SamplingState, duration_ns: int | None) -> None:
        if self._target:
            self._settings = self._wanted(state)
            with ExitStack() as on_failure:
                tasks = None
                if state.plan.tasks:
                    buffer = self._holdings.buffers[TASKS]
                    tasks = TaskRun(self._target, self._settings.rate_hz or 0, buffer)
                    on_failure.callback(tasks.close)
                sampler = Sampler(self._target, replace(self._settings, duration_ns=duration_ns))
                on_failure.pop_all()
            self._tasks = tasks
            self._spent = self.cpu_ns, sampler
            self._run = SamplerRun(sampler, self._take, self._wake)
        for recording in PROFILED:
            buffer = self._holdings.buffers[recording]
            buffer.configure(rate_hz=state.plan.rate_hz, clock=state.plan.clock)
