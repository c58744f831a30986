"""Adds up the health of the recordings that one reply is made of."""

from collections.abc import Sequence

from ynp.v1.common_pb2 import SamplingHealth
from ynpd.profile.combine import total_health
from ynpd.profile.model import TASKS, Profile, Recording


def health_of(profile: Profile, data: Sequence[Recording]) -> SamplingHealth:
    """The rates are those of the first."""
    first, *others = (profile.data_sets[kind].health for kind in data)
    if not others:
        return first
    parts = (
        _as_losses_of_tasks(health) if kind == TASKS else health
        for kind, health in zip(data[1:], others, strict=True)
    )
    total = total_health([first, *parts])
    total.requested_rate_hz = first.requested_rate_hz
    total.achieved_rate_hz = first.achieved_rate_hz
    return total


def _as_losses_of_tasks(health: SamplingHealth) -> SamplingHealth:
    """A tick of tasks samples no thread, so its loss must not pass for that of one that does."""
    return SamplingHealth(
        lost_ticks={f"tasks_{reason}": n for reason, n in health.lost_ticks.items()},
        failed_reads={f"tasks_{reason}": n for reason, n in health.failed_reads.items()},
    )
