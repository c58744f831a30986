"""Decides when tracing answers a selector, and cuts what the agent recorded to a range."""

import numpy as np

from ynp.v1 import common_pb2
from ynp.v1.view_pb2 import Selector
from ynpd.analysis.ranges import Range
from ynpd.profile.agent_runs import Events, Traced
from ynpd.profile.combine import overlapping
from ynpd.profile.cutting import cut
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Clock, Samples

_SLACK_NS = 500_000_000  # the agent is read a few times a second
_SLACK_SHARE = 0.1


def cut_to(samples: Samples, within: Range) -> Samples:
    """An event is in a range that it overlaps, and a slice of time in the one that it ends in."""
    if not isinstance(samples.runs, Events):
        return within.cut(samples)
    ends, durations = samples.ticks.time_ns, samples.ticks.weight_ns
    return cut(samples, (ends >= within.start_ns) & (ends - durations <= within.end_ns))


def covers(traced: Samples, within: Range, sampled: list[Samples]) -> bool:
    """Whether tracing has all the time that anything has of the range, and little more."""
    ticks = within.cut(traced).ticks
    if not len(ticks):
        return False
    start_ns, end_ns = ticks.start_ns, int(ticks.time_ns.max())
    if within.start_ns - start_ns > max(_SLACK_NS, _SLACK_SHARE * (end_ns - start_ns)):
        return False
    # Samplers are read sooner than the agent, so only at its very end may tracing lag more.
    lag_ns = 2 * _SLACK_NS if end_ns == traced.ticks.time_ns.max() else _SLACK_NS
    for samples in sampled:
        missed = within.holds(samples.ticks.time_ns) & ~overlapping(samples.ticks, ticks)
        later = samples.ticks.time_ns > end_ns
        if (missed & ~later).any() or (samples.ticks.time_ns[missed] > end_ns + lag_ns).any():
            return False
    return True


def traced_clock(traced: Samples, selector: Selector) -> Clock:
    return selector.clock or traced.clock or common_pb2.CLOCK_WALL


def beyond_tracing(traced: Samples, selector: Selector) -> BadRequest | None:
    """Why tracing cannot answer the selector, if it cannot."""
    runs, clock = traced.runs, traced_clock(traced, selector)
    assert isinstance(runs, Traced)
    measured = {
        common_pb2.CLOCK_WALL: (runs.wall_calls, runs.wall_self_ns),
        common_pb2.CLOCK_CPU: (runs.cpu_calls, runs.cpu_self_ns),
    }
    if clock != traced_clock(traced, Selector()) and not np.any(measured.get(clock, ())):
        name = "CPU" if traced.clock == common_pb2.CLOCK_CPU else "wall"
        return BadRequest(
            f"Tracing measured only {name} time.",
            "Select sampling or the recorder, or trace with time=cpu or time=wall in its settings.",
        )
    # No CPU time passes in an idle wait.
    if selector.states or (selector.no_idle and clock != common_pb2.CLOCK_CPU):
        return BadRequest(
            "Tracing does not record thread states, so it cannot tell waiting from work.",
            "Select every state, idle ones too, or select sampling or the recorder.",
        )
    return None
