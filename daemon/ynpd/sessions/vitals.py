"""A live session's figures for monitoring. They come from memory, and wait for no target."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ynp.v1 import episode_pb2
from ynp_attach.sampler import FAILED_READS, LOST_TICKS
from ynpd.profile.buffer import BUFFER_FULL
from ynpd.profile.model import RECORDER, SAMPLING, Recording
from ynpd.sessions.agent.kinds import NAMES
from ynpd.sessions.attachment import Attachment
from ynpd.sessions.holdings import Faults, Holdings
from ynpd.sessions.settings import SessionSettings
from ynpd.sessions.totals import TickTotals

# Beyond two periods. The recorder hands over what it has every 5 s.
_PATIENCE_SECONDS = 15.0


@dataclass(frozen=True, slots=True)
class RecordingVitals:
    """None is unknown, or does not apply. Counts never fall, and begin with this daemon."""

    name: str
    running: bool
    failed: bool
    requested_hz: float | None = None
    allowed_hz: float | None = None
    achieved_hz: float | None = None
    ticks: int | None = None
    ticked_ns: int | None = None
    cpu_ns: int | None = None
    lost_ticks: Mapping[str, int] = field(default_factory=dict)
    failed_reads: Mapping[str, int] = field(default_factory=dict)
    lost_events: Mapping[str, int] = field(default_factory=dict)  # of the agent's recordings


@dataclass(frozen=True, slots=True)
class Vitals:
    # By the names of READING_COLUMNS, and those of `_episodes`. What is unknown is left out.
    target: Mapping[str, int]
    recordings: tuple[RecordingVitals, ...]  # those that run, or have something to tell
    overdue: bool  # readings should have come, and have not


def vitals_of(attachment: Attachment, holdings: Holdings, settings: SessionSettings) -> Vitals:
    recorder, period, target = attachment.recorder, settings.telemetry_period, {}
    readings, at_work = recorder.readings, recorder.at_work
    overdue = at_work and not _is_fresh(max(readings.arrival, recorder.launched_at), period)
    if recorder.running and not recorder.failure and _is_fresh(readings.arrival, period):
        target = readings.known()
        if (
            at_work
            and settings.stack_telemetry == "stacks"
            and not settings.disable_stack_telemetry
        ):
            target |= _episodes(holdings)
    return Vitals(target, tuple(_recordings(attachment, holdings.faults(), settings)), overdue)


def _episodes(holdings: Holdings) -> dict[str, int]:
    log = holdings.episodes
    frozen = [each for each in log.ongoing() if each.kind == episode_pb2.EPISODE_KIND_FROZEN]
    return {
        "frozen_threads": len(frozen),
        "deadlocked_threads": sum(each.lock.deadlock for each in frozen),
        "stalls": log.begun[episode_pb2.EPISODE_KIND_STALL],
    }


def _recordings(
    attachment: Attachment, faults: Mapping[Recording, Faults], settings: SessionSettings
) -> Iterator[RecordingVitals]:
    recorder, sampling = attachment.recorder, attachment.sampling
    running = recorder.running and not recorder.failure  # also between one sampler and the next
    if settings.disable_stack_telemetry:  # it delivers no ticks
        yield RecordingVitals("recorder", running, bool(recorder.failure), cpu_ns=recorder.cpu_ns)
    else:
        rates = (recorder.rate_hz,) * 2 if running else None
        facts = recorder.failure, recorder.ticks, recorder.cpu_ns, faults[RECORDER]
        yield _sampled("recorder", rates, *facts)
    state = sampling.state
    if state.running or sampling.ticks.whole.ticks or state.failure:
        rates = (state.plan.rate_hz, sampling.rate_hz) if state.running else None
        facts = state.failure, sampling.ticks, sampling.cpu_ns, faults[SAMPLING]
        yield _sampled("sampling", rates, *facts)
    agent = attachment.agent
    for recording, name in NAMES.items():
        progress, lost = agent.progress[recording], faults[recording].lost
        if recording in agent.last_wishes or progress.failure or lost:
            failed = bool(progress.failure)
            yield RecordingVitals(
                name, progress.running, failed, lost_events=_from_zero(lost, BUFFER_FULL)
            )


def _sampled(
    name: str,
    rates: tuple[float, float] | None,
    failure: str,
    ticks: TickTotals,
    cpu_ns: int,
    faults: Faults,
) -> RecordingVitals:
    """`rates` are the one asked for and the one allowed, while it runs."""
    requested_hz, allowed_hz = rates or (None, None)
    fresh = allowed_hz and _is_fresh(ticks.arrival, 1 / allowed_hz)
    return RecordingVitals(
        name,
        running=rates is not None,
        failed=bool(failure),
        requested_hz=requested_hz,
        allowed_hz=allowed_hz,
        achieved_hz=ticks.recent_rate_hz if fresh else None,
        ticks=ticks.whole.ticks,
        ticked_ns=ticks.whole.ticked_ns,
        cpu_ns=cpu_ns,
        lost_ticks=_from_zero(faults.lost, *LOST_TICKS, BUFFER_FULL),
        failed_reads=_from_zero(faults.failed_reads, *FAILED_READS),
    )


def _from_zero(counts: Counter[str], *reasons: str) -> dict[str, int]:
    """A counter's first step shows only if it was seen at zero."""
    return dict.fromkeys(reasons, 0) | dict(counts)


def _is_fresh(arrival: float, period: float) -> bool:
    return bool(arrival) and time.monotonic() - arrival < 2 * period + _PATIENCE_SECONDS
