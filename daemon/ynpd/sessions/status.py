"""What a session says of itself, with its children's recordings added in."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ynp.v1 import common_pb2
from ynp.v1.session_pb2 import (
    RECORDING_STATE_PENDING,
    RECORDING_STATE_RUNNING,
    RECORDING_STATE_STOPPED,
    RecordingStatus,
)
from ynpd.profile.combine import total_health
from ynpd.profile.model import Recording
from ynpd.sessions.session_record import Ending, Origin
from ynpd.sessions.settings import SessionSettings


@dataclass(frozen=True, slots=True)
class SessionStatus:
    origin: Origin
    process: common_pb2.Process
    settings: SessionSettings
    ending: Ending | None
    recordings: tuple[RecordingStatus, ...]


def recording_status(
    recording: Recording, running: bool, span_ns: tuple[int, int] | None, samples: int
) -> RecordingStatus:
    state = RECORDING_STATE_RUNNING if running else RECORDING_STATE_STOPPED
    status = RecordingStatus(recording=recording, state=state, samples=samples)
    if span_ns:
        status.start_time.FromNanoseconds(span_ns[0])
        status.end_time.FromNanoseconds(span_ns[1])
    return status


def summed(statuses: Sequence[RecordingStatus]) -> RecordingStatus:
    """One recording of a family, the parent's first. It runs until the last member has stopped."""
    if len(statuses) == 1:
        return statuses[0]
    whole = RecordingStatus(
        recording=statuses[0].recording,
        state=statuses[0].state,
        settings=statuses[0].settings,
        samples=sum(status.samples for status in statuses),
        health=total_health([status.health for status in (*statuses[1:], statuses[0])]),
        failure=next((status.failure for status in statuses if status.failure), ""),
        throttled_rate_hz=min(filter(None, (s.throttled_rate_hz for s in statuses)), default=None),
    )
    _add_agent_facts(whole, statuses)
    if any(status.state == RECORDING_STATE_RUNNING for status in statuses):
        whole.state = RECORDING_STATE_RUNNING
    if held := [status for status in statuses if status.HasField("start_time")]:
        whole.start_time.FromNanoseconds(min(each.start_time.ToNanoseconds() for each in held))
        whole.end_time.FromNanoseconds(max(each.end_time.ToNanoseconds() for each in held))
    return whole


def _add_agent_facts(whole: RecordingStatus, statuses: Sequence[RecordingStatus]) -> None:
    parent = statuses[0]
    whole.disabled_by = parent.disabled_by
    whole.unrecorded_pids.extend(pid for each in statuses for pid in each.unrecorded_pids)
    whole.lost.update(sum((Counter(dict(each.lost)) for each in statuses), Counter[str]()))
    for name in ("tracing", "alloc"):
        if parent.HasField(name):
            getattr(whole, name).CopyFrom(getattr(parent, name))
    active = {probe.name for each in statuses for probe in each.probes if probe.active}
    for probe in parent.probes:
        whole.probes.add(name=probe.name, mode=probe.mode, active=probe.name in active)
    if waiting := [each for each in statuses if each.HasField("pending_deadline")]:
        whole.state, whole.pending_reason = RECORDING_STATE_PENDING, waiting[0].pending_reason
        whole.pending_deadline.CopyFrom(waiting[0].pending_deadline)
    elif not any(each.state == RECORDING_STATE_RUNNING for each in statuses):
        whole.pending_reason = parent.pending_reason
