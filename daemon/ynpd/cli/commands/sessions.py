"""The commands that begin, steer, show and end a running daemon's sessions."""

import shlex
from collections.abc import Iterator
from typing import Annotated

import typer

from ynp.v1 import session_pb2 as pb
from ynp.v1.common_pb2 import Clock, Recording
from ynpd.cli import parameters, terminal, wording
from ynpd.cli.context import running_daemon, show
from ynpd.cli.tables import Column, table

RecordingName = Annotated[str, typer.Argument(metavar="RECORDING", help="Which one: sampling.")]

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
) -> None:
    """Start a recording, which adds to what it holds."""
    hertz = parameters.rate(rate)
    with running_daemon(context) as client:
        handle = client.session(session)
        # Stopping the target is asked for at each start, never inherited from an earlier one.
        handle.start(recording, duration=duration, rate=hertz, clock=clock, blocking=blocking)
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
    return (
        session.id,
        session.pid,
        wording.enum_word(pb.SessionState, session.state),
        wording.moment(session.start_time),
        ",".join(map(_running_word, running)) or "-",
        f"{sum(each.samples for each in session.recordings):,}",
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
    yield f"Options: {shlex.join(session.options)}"
    for recording in session.recordings:
        name = wording.enum_word(Recording, recording.recording).capitalize()
        state = wording.enum_word(pb.RecordingState, recording.state)
        clock = wording.enum_word(Clock, recording.settings.clock)
        blocking = ", blocking" if recording.settings.blocking else ""
        yield ""
        yield f"{name}: {state}, {recording.settings.rate_hz:,g} Hz, {clock} clock{blocking}"
        yield from (f"  {line}" for line in _holdings(recording))


def _holdings(recording: pb.RecordingStatus) -> Iterator[str]:
    yield from recording.failure.splitlines()
    if recording.throttled_rate_hz:
        yield f"Throttled to {recording.throttled_rate_hz:,g} Hz, to fit the daemon's cpu_budget."
    if recording.samples:
        period = wording.period(recording.start_time, recording.end_time)
        yield f"{wording.count(recording.samples, 'sample')}, {period}."
    else:
        yield "No samples."
    yield from wording.health(recording.health)
