"""What a session says of itself, with its children's recordings added in."""

from collections.abc import Sequence
from dataclasses import dataclass

from ynp.v1 import common_pb2
from ynp.v1.session_pb2 import RECORDING_STATE_RUNNING, RECORDING_STATE_STOPPED, RecordingStatus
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
    if any(status.state == RECORDING_STATE_RUNNING for status in statuses):
        whole.state = RECORDING_STATE_RUNNING
    if held := [status for status in statuses if status.HasField("start_time")]:
        whole.start_time.FromNanoseconds(min(each.start_time.ToNanoseconds() for each in held))
        whole.end_time.FromNanoseconds(max(each.end_time.ToNanoseconds() for each in held))
    return whole
