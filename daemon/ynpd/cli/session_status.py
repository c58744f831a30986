"""Words a session's status: its process, its options and each of its recordings."""

import shlex
import textwrap
from collections.abc import Iterable, Iterator

from ynp.v1 import session_pb2 as pb
from ynp.v1.common_pb2 import (
    RECORDING_ALLOC,
    RECORDING_EXCEPTIONS,
    RECORDING_PROBES,
    RECORDING_SAMPLING,
    RECORDING_TASKS,
    RECORDING_TELEMETRY,
    RECORDING_TRACING,
    Clock,
    Recording,
)
from ynpd.cli import terminal, wording

_AGENT_NOUNS = {
    RECORDING_TRACING: "call",
    RECORDING_ALLOC: "allocation",
    RECORDING_EXCEPTIONS: "exception",
    RECORDING_PROBES: "event",
}
_NOUNS = {RECORDING_TELEMETRY: "reading", **_AGENT_NOUNS}


def notes(recordings: Iterable[pb.RecordingStatus]) -> Iterator[str]:
    """What whoever has just started something must know: what waits, and what has failed."""
    for recording in recordings:
        if recording.recording in _AGENT_NOUNS:
            if recording.pending_reason:
                yield f"{_title(recording)} is pending. {_pending(recording)}"
            elif recording.failure:
                yield f"{_title(recording)} has failed. {' '.join(recording.failure.splitlines())}"


def lines(session: pb.Session) -> Iterator[str]:
    process = session.process
    yield f"Session {session.id}: {session.app_name}"
    if session.state == pb.SESSION_STATE_ENDED:
        yield f"Ended at {wording.moment(session.end_time)}: {session.end_reason}"
    else:
        yield f"Attached since {wording.moment(session.start_time)}"
    yield f"Process {session.pid}: {shlex.join(process.command)}"
    python = wording.python(process.python_version, process.python_flavor)
    program = f"Python {python}" if process.python_version else "Not Python"
    yield f"{program}, user {process.user}" + (f", unit {process.unit}" if process.unit else "")
    if session.parent_id:
        yield f"Child of session {session.parent_id}"
    if session.rule:
        yield f"Begun by the rule auto_attach={session.rule}"
    options = f"Options: {shlex.join(session.options)}"
    yield from textwrap.wrap(
        options,
        terminal.width() or len(options),
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    for recording in session.recordings:
        if not _unused(recording):
            yield ""
            yield _headline(recording)
            yield from (f"  {line}" for line in _holdings(recording))
    if unused := [r for r in session.recordings if _unused(r) and r.recording in _AGENT_NOUNS]:
        yield ""
        yield from map(_headline, unused)


def _unused(recording: pb.RecordingStatus) -> bool:
    optional = recording.recording == RECORDING_TASKS or recording.recording in _AGENT_NOUNS
    idle = recording.recording == RECORDING_TASKS or recording.state == pb.RECORDING_STATE_STOPPED
    return optional and idle and not (recording.samples or recording.failure or recording.lost)


def _title(recording: pb.RecordingStatus) -> str:
    return wording.enum_word(Recording, recording.recording).capitalize()


def _pending(recording: pb.RecordingStatus) -> str:
    if not recording.HasField("pending_deadline"):
        return recording.pending_reason
    return (
        f"{recording.pending_reason} It gives up at {wording.moment(recording.pending_deadline)}."
    )


def _headline(recording: pb.RecordingStatus) -> str:
    settings = recording.settings
    facts = [wording.enum_word(pb.RecordingState, recording.state)]
    if settings.rate_hz and recording.recording != RECORDING_TELEMETRY:
        facts.append(f"{settings.rate_hz:,g} Hz")
    if recording.recording == RECORDING_SAMPLING:
        facts.append(f"{wording.enum_word(Clock, settings.clock)} clock")
        facts += ["blocking"] * settings.blocking + ["with tasks"] * settings.tasks
    if recording.disabled_by:
        facts = [f"disabled by {recording.disabled_by}"]
    elif not _unused(recording):
        facts += _agent_facts(recording)
    return f"{_title(recording)}: {', '.join(facts)}"


def _agent_facts(recording: pb.RecordingStatus) -> Iterator[str]:
    tracing, alloc = recording.tracing, recording.alloc
    if recording.HasField("tracing"):
        yield wording.enum_word(pb.TracingMode, tracing.mode)
        yield f"{wording.enum_word(Clock, tracing.clock)} clock"
        if tracing.mode == pb.TRACING_MODE_DYNAMIC:
            yield "adaptive" if tracing.adaptive else "not adaptive"
        yield from ["no inlining"] * tracing.no_inlining
        yield from ["concrete classes"] * tracing.concrete_classes
    if alloc.count_only:
        yield "counts only"
        return
    if alloc.each:
        yield f"1 in {alloc.each:,}"
    if alloc.HasField("size_limit"):
        yield f"all from {wording.count(alloc.size_limit, 'byte')} up"


def _probe(probe: pb.ProbeStatus) -> str:
    waiting = (
        " (not recording now)" if probe.mode == pb.PROBE_MODE_AUTO and not probe.active else ""
    )
    return f"{probe.name} {wording.enum_word(pb.ProbeMode, probe.mode)}{waiting}"


def _holdings(recording: pb.RecordingStatus) -> Iterator[str]:
    yield from recording.failure.splitlines()
    if recording.throttled_rate_hz:
        yield f"Throttled to {recording.throttled_rate_hz:,g} Hz, to fit the daemon's cpu_budget."
    if recording.pending_reason:
        yield _pending(recording)
    if recording.probes:
        yield f"Modes: {', '.join(map(_probe, recording.probes))}."
    noun = _NOUNS.get(recording.recording, "sample")
    if recording.samples:
        period = wording.period(recording.start_time, recording.end_time)
        yield f"{wording.count(recording.samples, noun)}, {period}."
    else:
        yield f"No {noun}s."
    for reason, count in sorted(recording.lost.items()):
        if reason == wording.GAPS:
            yield wording.gaps(count)
        else:
            yield f"Lost {wording.count(count, noun)}: {reason}."
    if recording.recording not in _AGENT_NOUNS:
        yield from wording.health(recording.health)
