"""A session's sampling: one buffer, filled by one sampler after another."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from ynp.v1 import common_pb2, session_pb2
from ynp_attach.cpython.runtime import has_gil
from ynp_attach.errors import AttachError
from ynp_attach.sampler import MAX_RATE_HZ, MIN_RATE_HZ, Sampler, SamplerSettings
from ynp_attach.target import Target
from ynpd.profile.buffer import SampleBuffer
from ynpd.profile.model import Clock
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.sampler_run import SamplerRun
from ynpd.sessions.text import valid_text

_MAX_DURATION_NS = 3650 * 86400 * 10**9
_CLOCKS = (common_pb2.CLOCK_WALL, common_pb2.CLOCK_CPU, common_pb2.CLOCK_GIL)


@dataclass(frozen=True, slots=True)
class SamplingPlan:
    rate_hz: float = 100.0
    clock: Clock = common_pb2.CLOCK_WALL
    blocking: bool = False
    share_cpu: bool = True
    duration_ns: int | None = None

    def updated(self, asked: session_pb2.SamplingSettings) -> "SamplingPlan":
        """Return the plan for a new start, or refuse its settings."""
        plan = replace(
            self,
            rate_hz=asked.rate_hz if asked.HasField("rate_hz") else self.rate_hz,
            clock=asked.clock or self.clock,
            blocking=asked.blocking if asked.HasField("blocking") else self.blocking,
            duration_ns=asked.duration.ToNanoseconds() if asked.HasField("duration") else None,
        )
        if not MIN_RATE_HZ <= plan.rate_hz <= MAX_RATE_HZ:
            remedy = f"Use a rate from {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz."
            raise Refusal(Reason.INVALID_ARGUMENT, f"Cannot sample at {plan.rate_hz:g} Hz.", remedy)
        if plan.clock not in _CLOCKS:
            cause = f"There is no clock number {plan.clock}."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Use the wall, cpu or gil clock.")
        if plan.duration_ns is not None and not 0 < plan.duration_ns <= _MAX_DURATION_NS:
            raise Refusal(
                Reason.INVALID_ARGUMENT,
                f"Cannot sample for {plan.duration_ns / 1e9:g} s.",
                "Give a duration above zero and under ten years, or none.",
            )
        return plan


class SamplingRecorder:
    """Any thread may use `buffer`, `status` and `interrupt`; the rest is for the session's own."""

    def __init__(self, target: Target, wake: Callable[[], None]) -> None:
        self.buffer = SampleBuffer()
        self.plan = SamplingPlan()
        self.running = False  # also while one sampler is being replaced by the next
        self._failure = ""
        self._target = target
        self._wake = wake
        self._run: SamplerRun | None = None
        self._deadline_ns: int | None = None

    def start(self, plan: SamplingPlan) -> None:
        """Start, or go on with new settings. If those fail, go on as before."""
        target = self._target
        if plan.clock == common_pb2.CLOCK_GIL and not has_gil(target.memory, target.runtime):
            cause = f"Process {target.info.pid} is free-threaded and has no GIL to measure."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Use the wall or cpu clock.")
        self.retire()
        try:
            self._launch(plan, plan.duration_ns)
        except AttachError:
            self.resume()
            raise
        self._deadline_ns = plan.duration_ns and time.monotonic_ns() + plan.duration_ns
        self.plan, self.running, self._failure = plan, True, ""

    def stop(self) -> None:
        self.retire()
        self.running = False

    def clear(self) -> None:
        self.retire()
        self.buffer.clear()
        self.resume()

    def share_cpu(self, share: bool) -> None:
        if share != self.plan.share_cpu:
            self.plan = replace(self.plan, share_cpu=share)
            self.retire()
            self.resume()

    def resume(self) -> None:
        """Start the next sampler of a running recording, for what is left of its duration."""
        if not self.running or self._run:
            return
        left_ns = self._deadline_ns and self._deadline_ns - time.monotonic_ns()
        if left_ns is not None and left_ns <= 0:
            self.running = False
            return
        try:
            self._launch(self.plan, left_ns)
        except AttachError as error:
            # After an exit or an exec, what happens next is for the session to say.
            if self._target.current():
                self._failure, self.running = str(error), False

    def flush(self) -> None:
        if self._run:
            self._run.flush()

    @property
    def at_work(self) -> bool:
        return self._run is not None

    def tend(self) -> None:
        """Retire the sampler if it has ended. It wakes the session when it does."""
        if self._run and self._run.over:
            self.retire()

    def retire(self) -> None:
        """End the sampler, but not the recording, unless that is why the sampler ended."""
        if run := self._run:
            run.close()
            self._run = None
            if run.failure or run.elapsed:
                self._failure, self.running = run.failure, False

    def interrupt(self) -> None:
        """Leave the target alone from now on, even if the session's thread is stuck."""
        if run := self._run:
            run.stop()

    def status(self, ended: bool) -> session_pb2.RecordingStatus:
        running = self.running and not ended  # read first: once it is false, the buffer is whole
        plan, held = self.plan, self.buffer.summary()
        status = session_pb2.RecordingStatus(
            recording=common_pb2.RECORDING_SAMPLING,
            state=(
                session_pb2.RECORDING_STATE_RUNNING
                if running
                else session_pb2.RECORDING_STATE_STOPPED
            ),
            samples=held.samples,
            settings=session_pb2.SamplingSettings(
                rate_hz=plan.rate_hz, clock=plan.clock, blocking=plan.blocking
            ),
            health=held.health,
            failure=valid_text(self._failure),
        )
        if plan.duration_ns:
            status.settings.duration.FromNanoseconds(plan.duration_ns)
        if held.span_ns:
            status.start_time.FromNanoseconds(held.span_ns[0])
            status.end_time.FromNanoseconds(held.span_ns[1])
        return status

    def _launch(self, plan: SamplingPlan, duration_ns: int | None) -> None:
        settings = SamplerSettings(
            rate_hz=plan.rate_hz,
            blocking=plan.blocking,
            duration_ns=duration_ns,
            share_cpu=plan.share_cpu,
        )
        self._run = SamplerRun(Sampler(self._target, settings), self.buffer, self._wake)
        self.buffer.configure(rate_hz=plan.rate_hz, clock=plan.clock)
