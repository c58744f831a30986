"""Sends a request to start, stop or clear to the part of a session that it is for."""

from typing import TYPE_CHECKING

from ynp.v1 import session_pb2
from ynp.v1.common_pb2 import RECORDING_RECORDER, RECORDING_SAMPLING, RECORDING_TELEMETRY
from ynpd.sessions.agent.kinds import NAMES, Recording
from ynpd.sessions.errors import Reason, Refusal

if TYPE_CHECKING:
    from ynpd.sessions.session import Session

_ALWAYS_ON = (RECORDING_RECORDER, RECORDING_TELEMETRY)
_SETTINGS = ("sampling", "tracing", "alloc", "probes")  # each is named as its recording is


def start(session: "Session", request: session_pb2.StartRecordingRequest) -> None:
    recording = _checked(request.recording)
    _check_settings(request, session.pid)
    if recording in NAMES:
        session.agent.start(request)
    elif recording == RECORDING_SAMPLING:
        session.sampling.start(request.sampling)
    else:
        session.telemetry.switch(True)


def stop(session: "Session", recording: Recording) -> None:
    if _checked(recording) in NAMES:
        session.agent.stop([recording])
    elif recording == RECORDING_SAMPLING:
        session.sampling.stop()
    else:
        session.telemetry.switch(False)


def clear(session: "Session", recording: Recording) -> None:
    if _checked(recording) in NAMES:
        session.agent.clear(recording)
    elif recording == RECORDING_SAMPLING:
        session.sampling.clear()
    else:
        session.telemetry.clear()


def _checked(recording: Recording) -> Recording:
    if recording not in (RECORDING_SAMPLING, *NAMES, *_ALWAYS_ON):
        cause = "The request names no recording that can be started, stopped or cleared."
        remedy = f"Name sampling, {', '.join(NAMES.values())}, telemetry or recorder."
        raise Refusal(Reason.INVALID_ARGUMENT, cause, remedy)
    return recording


def _check_settings(request: session_pb2.StartRecordingRequest, pid: int) -> None:
    own = NAMES.get(request.recording, "sampling")
    given = [name for name in _SETTINGS if getattr(request, name).ListFields()]
    if request.recording in _ALWAYS_ON and (given or request.HasField("duration")):
        cause = f"Telemetry and the recorder take no {given[0] if given else 'duration'} settings."
        remedy = f"Use options: `ynp attach {pid} recorder_rate=HZ telemetry_period=MS`."
    elif other := next((name for name in given if name != own), None):
        cause, remedy = f"A start of {own} takes no {other} settings.", "Leave them out."
    elif request.recording == RECORDING_SAMPLING and request.HasField("duration"):
        cause, remedy = "This duration is for the agent's recordings.", "Set `sampling.duration`."
    else:
        return
    raise Refusal(Reason.INVALID_ARGUMENT, cause, remedy)
