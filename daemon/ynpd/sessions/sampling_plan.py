"""What a recording of samples is told to do, and how far it has got."""

import time
from dataclasses import dataclass, replace

from ynp.v1 import common_pb2, session_pb2
from ynp_attach.sampler import MAX_RATE_HZ, MIN_RATE_HZ
from ynpd.sessions.errors import Reason, Refusal

MAX_DURATION_NS = 3650 * 86400 * 10**9
_CLOCKS = (common_pb2.CLOCK_WALL, common_pb2.CLOCK_CPU, common_pb2.CLOCK_GIL)


@dataclass(frozen=True, slots=True)
class SamplingPlan:
    rate_hz: float = 100.0
    clock: common_pb2.Clock.ValueType = common_pb2.CLOCK_WALL
    blocking: bool = False
    duration_ns: int | None = None
    tasks: bool = False

    def updated(self, asked: session_pb2.SamplingSettings) -> "SamplingPlan":
        """Return the plan for a new start, or refuse its settings."""
        plan = replace(
            self,
            rate_hz=asked.rate_hz if asked.HasField("rate_hz") else self.rate_hz,
            clock=asked.clock or self.clock,
            blocking=asked.blocking if asked.HasField("blocking") else self.blocking,
            tasks=asked.tasks if asked.HasField("tasks") else self.tasks,
            duration_ns=asked.duration.ToNanoseconds() if asked.HasField("duration") else None,
        )
        if not MIN_RATE_HZ <= plan.rate_hz <= MAX_RATE_HZ:
            remedy = f"Use a rate from {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz."
            raise Refusal(Reason.INVALID_ARGUMENT, f"Cannot sample at {plan.rate_hz:g} Hz.", remedy)
        if plan.clock not in _CLOCKS:
            cause = f"There is no clock number {plan.clock}."
            raise Refusal(Reason.INVALID_ARGUMENT, cause, "Use the wall, cpu or gil clock.")
        if plan.duration_ns is not None and not 0 < plan.duration_ns <= MAX_DURATION_NS:
            raise Refusal(
                Reason.INVALID_ARGUMENT,
                f"Cannot sample for {plan.duration_ns / 1e9:g} s.",
                "Give a duration above zero and under ten years, or none.",
            )
        return plan

    def within(self, max_rate: float) -> "SamplingPlan":
        return replace(self, rate_hz=min(self.rate_hz, max_rate))


@dataclass(frozen=True, slots=True)
class SamplingState:
    """All that a child, or a daemon that has restarted, needs to go on with a recording."""

    plan: SamplingPlan = SamplingPlan()
    # The same without the settings file, so that a line which is removed from that stops counting.
    chosen: SamplingPlan = SamplingPlan()
    running: bool = False  # also between one sampler and the next, and while there is no Python
    deadline_ns: int | None = None  # on the monotonic clock, which a restart does not reset
    failure: str = ""

    def started(
        self,
        from_file: session_pb2.SamplingSettings,
        asked: session_pb2.SamplingSettings,
        max_rate: float,
    ) -> "SamplingState":
        """The request counts first, then the file, then earlier requests."""
        chosen = self.chosen.within(max_rate)
        plan = chosen.updated(from_file).updated(asked)
        if plan.rate_hz > max_rate:
            raise Refusal(
                Reason.LIMIT_EXCEEDED,
                f"Cannot sample at {plan.rate_hz:g} Hz: the daemon's max_rate is {max_rate:g}.",
                "Ask for a lower rate, or a longer sampling_period_ms in the sampling settings.",
            )
        deadline_ns = plan.duration_ns and time.monotonic_ns() + plan.duration_ns
        return SamplingState(plan, chosen.updated(asked), True, deadline_ns)

    def stopped(self, failure: str = "") -> "SamplingState":
        return replace(self, running=False, failure=failure) if self.running else self

    def left_ns(self) -> int | None:
        return self.deadline_ns and self.deadline_ns - time.monotonic_ns()
