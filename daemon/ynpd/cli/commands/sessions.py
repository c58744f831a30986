"""The commands that begin, steer, show and end a running daemon's sessions."""

import shlex
import textwrap
from collections.abc import Iterator
from typing import Annotated

import typer

import ynp
from ynp import requests
from ynp.v1 import session_pb2 as pb
from ynp.v1.common_pb2 import (
    RECORDING_RECORDER,
    RECORDING_SAMPLING,
    RECORDING_TASKS,
    RECORDING_TELEMETRY,
    Clock,
    Recording,
)
from ynpd.cli import parameters, terminal, wording
from ynpd.cli.context import running_daemon, show
from ynpd.cli.tables import Column, table

RecordingName = Annotated[
    str, typer.Argument(metavar="RECORDING", help="sampling, or telemetry with its recorder.")
]

_ALWAYS_ON = (RECORDING_TELEMETRY, RECORDING_RECORDER)

_COLUMNS = (
    Column("ID"),
    Column("PID", right=True),
    Column("STATE"),
    Column("SINCE"),
    Column("RUNNING"),
    Column("SAMPLES", right=True),
    Column("BEGUN BY", cut="end"),
    Column("APP", cut="end"),
)


def attach(
    context: typer.Context,
    pid: parameters.Pid,
    options: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OPTION]...", help="Session options; see `ynpd --help`."),
    ] = None,
    children: Annotated[
        bool, typer.Option("--children", help="Also follow its Python descendants.")
    ] = False,
) -> None:
    """Begin or join a session on a process, and print its id."""
    number = parameters.pid(pid)
    items, files = parameters.session_options([*(options or []), *["children"] * children])
    with running_daemon(context) as client:
        session = client.attach(number, items, shared=True, files=files)
    show(context, pb.AttachResponse(session=session.info), lambda _: [session.id])


def sessions(context: typer.Context) -> None:
    """List the daemon's sessions."""
    with running_daemon(context) as client:
        reply = pb.ListSessionsResponse(sessions=[session.info for session in client.sessions()])
    show(context, reply, lambda _: table(_COLUMNS, map(_cells, reply.sessions)))


def status(context: typer.Context, session: parameters.SessionId) -> None:
    """Show a session, and what it has recorded."""
    with running_daemon(context) as client:
        info = client.session(session).info
    show(context, pb.GetSessionResponse(session=info), lambda _: map(terminal.plain, _status(info)))


def start(
    context: typer.Context,
    session: parameters.SessionId,
    recording: RecordingName,
    duration: parameters.Duration = None,
    rate: parameters.Rate = None,
    clock: parameters.Clock = None,
    blocking: parameters.Blocking = False,
    tasks: parameters.Tasks = False,
) -> None:
    """Start a recording, which adds to what it holds."""
    hertz = parameters.rate(rate)
    is_sampling = requests.recording(recording) == RECORDING_SAMPLING
    if not is_sampling and any((duration, rate, clock, blocking, tasks)):
        raise ynp.InvalidArgument(
            "-d, -r, --clock, --blocking and --tasks are for sampling only.",
            "Set the recorder's rate with `ynp attach PID recorder_rate=HZ`.",
        )
    with running_daemon(context) as client:
        handle = client.session(session)
        if is_sampling:
            # The flags are asked for at each start, never inherited from an earlier one.
            handle.start(duration=duration, rate=hertz, clock=clock, blocking=blocking, tasks=tasks)
        else:
            handle.start(recording)
    show(context, pb.StartRecordingResponse(session=handle.info), lambda _: ())


def stop(context: typer.Context, session: parameters.SessionId, recording: RecordingName) -> None:
    """Stop a recording, and keep what it holds."""
    with running_daemon(context) as client:
        handle = client.session(session)
        handle.stop(recording)
    show(context, pb.StopRecordingResponse(session=handle.info), lambda _: ())


def clear(context: typer.Context, session: parameters.SessionId, recording: RecordingName) -> None:
    """Forget what a recording holds."""
    with running_daemon(context) as client:
        handle = client.session(session)
        handle.clear(recording)
    show(context, pb.ClearRecordingResponse(session=handle.info), lambda _: ())


def detach(
    context: typer.Context,
    session: parameters.SessionId,
    discard: Annotated[
        bool, typer.Option("--discard", help="Save nothing, and forget the session.")
    ] = False,
) -> None:
    """End a session, saving what it profiled.

    Prints the snapshot's id, if there was anything to save.
    """
    with running_daemon(context) as client:
        handle = client.session(session)
        snapshot = handle.detach(discard=discard)
    reply = pb.DetachResponse(session=handle.info, snapshot=snapshot.info if snapshot else None)
    show(context, reply, lambda _: [snapshot.id] if snapshot else [])


def _cells(session: pb.Session) -> tuple[object, ...]:
    running = [each for each in session.recordings if each.state == pb.RECORDING_STATE_RUNNING]
    # The recorder is named only when it is all that runs.
    asked_for = [each for each in running if each.recording not in _ALWAYS_ON]
    profiled = [each for each in session.recordings if each.recording not in _ALWAYS_ON]
    return (
        session.id,
        session.pid,
        wording.enum_word(pb.SessionState, session.state),
        wording.moment(session.start_time),
        ",".join(map(_running_word, asked_for)) or ("telemetry" if running else "-"),
        f"{sum(each.samples for each in profiled):,}",
        session.parent_id or session.rule or "-",
        session.app_name,
    )


def _running_word(recording: pb.RecordingStatus) -> str:
    throttled = recording.throttled_rate_hz
    name = wording.enum_word(Recording, recording.recording)
    return f"{name} (throttled to {throttled:,g} Hz)" if throttled else name


def _status(session: pb.Session) -> Iterator[str]:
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
        if recording.recording != RECORDING_TASKS or recording.samples or recording.failure:
            yield ""
            yield _headline(recording)
            yield from (f"  {line}" for line in _holdings(recording))


def _headline(recording: pb.RecordingStatus) -> str:
    settings = recording.settings
    facts = [wording.enum_word(pb.RecordingState, recording.state)]
    if settings.rate_hz and recording.recording != RECORDING_TELEMETRY:
        facts.append(f"{settings.rate_hz:,g} Hz")
    if recording.recording == RECORDING_SAMPLING:
        facts.append(f"{wording.enum_word(Clock, settings.clock)} clock")
        facts += ["blocking"] * settings.blocking + ["with tasks"] * settings.tasks
    return f"{wording.enum_word(Recording, recording.recording).capitalize()}: {', '.join(facts)}"


def _holdings(recording: pb.RecordingStatus) -> Iterator[str]:
    yield from recording.failure.splitlines()
    if recording.throttled_rate_hz:
        yield f"Throttled to {recording.throttled_rate_hz:,g} Hz, to fit the daemon's cpu_budget."
    noun = "reading" if recording.recording == RECORDING_TELEMETRY else "sample"
    if recording.samples:
        period = wording.period(recording.start_time, recording.end_time)
        yield f"{wording.count(recording.samples, noun)}, {period}."
    else:
        yield f"No {noun}s."
    yield from wording.health(recording.health)
