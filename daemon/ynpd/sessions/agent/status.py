"""What a session says of the agent's recordings in its own process."""

from ynp.v1 import session_pb2 as pb
from ynp_attach.probe_names import PROBES as PROBE_NAMES
from ynpd.sessions.agent import options, probe_rules
from ynpd.sessions.agent.commands import PROBE_MODES
from ynpd.sessions.agent.kinds import NAMES, PROBES, Recording
from ynpd.sessions.agent.recorder import AgentRecorder
from ynpd.sessions.agent.wishes import by_options
from ynpd.sessions.holdings import Holdings
from ynpd.sessions.settings import SessionSettings
from ynpd.sessions.status import recording_status
from ynpd.sessions.text import valid_text

_MODES = {option: mode for mode, option in PROBE_MODES.items()}


def agent_statuses(
    recorder: AgentRecorder, holdings: Holdings, settings: SessionSettings, ended: bool
) -> list[pb.RecordingStatus]:
    return [_status(each, recorder, holdings, settings, ended) for each in NAMES]


def _status(
    recording: Recording,
    recorder: AgentRecorder,
    holdings: Holdings,
    settings: SessionSettings,
    ended: bool,
) -> pb.RecordingStatus:
    progress = recorder.progress[recording]  # read first: once it has stopped, the data is whole
    held = holdings.summary(recording)
    # Until the agent has handed over the rest, whoever waits for the end must go on waiting.
    running = (progress.running or progress.stopping) and not ended
    status = recording_status(recording, running, held.span_ns, held.samples)
    status.lost.update(held.lost)
    status.failure = valid_text(progress.failure)
    status.disabled_by = options.disabled_by(settings, recording)
    if progress.pending and not ended:
        status.state = pb.RECORDING_STATE_PENDING
        status.pending_reason = valid_text(progress.reason)
        if progress.deadline_ns:
            status.pending_deadline.FromNanoseconds(progress.deadline_ns)
    if (status.failure or status.HasField("pending_deadline")) and not held.span_ns:
        status.unrecorded_pids.append(recorder.pid)
    wish = recorder.last_wishes.get(recording) or by_options(recording, settings)
    if wish.tracing:
        status.tracing.CopyFrom(wish.tracing)
    if wish.alloc:
        status.alloc.CopyFrom(wish.alloc)
    if recording == PROBES:
        modes = probe_rules.modes(settings.probe_rules)
        for name in PROBE_NAMES:
            mode = _MODES[modes.get(name, probe_rules.OFF)]
            status.probes.add(name=name, mode=mode, active=running and name in progress.probes)
    return status
