"""The commands that begin, steer, show and end a running daemon's sessions."""

from collections.abc import Iterable
from typing import Annotated

import typer

from ynp import requests
from ynp.v1 import session_pb2 as pb
from ynp.v1.common_pb2 import (
    RECORDING_RECORDER,
    RECORDING_SAMPLING,
    RECORDING_TASKS,
    RECORDING_TELEMETRY,
    Recording,
)
from ynpd.cli import parameters, session_status, starting, terminal, wording
from ynpd.cli.context import running_daemon, show
from ynpd.cli.tables import Column, table

RecordingName = Annotated[
    str,
    typer.Argument(
        metavar="RECORDING",
        help="sampling, tracing, alloc, exceptions, probes, or telemetry with its recorder.",
    ),
]

_ALWAYS_ON = (RECORDING_TELEMETRY, RECORDING_RECORDER)
_SAMPLED = (RECORDING_SAMPLING, RECORDING_TASKS)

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
    _note(session.info.recordings)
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
    lines = map(terminal.plain, session_status.lines(info))
    show(context, pb.GetSessionResponse(session=info), lambda _: lines)


def start(
    context: typer.Context,
    session: parameters.SessionId,
    recording: RecordingName,
    duration: parameters.Duration = None,
    rate: parameters.Rate = None,
    clock: parameters.Clock = None,
    blocking: parameters.Blocking = False,
    tasks: parameters.Tasks = False,
    mode: starting.Mode = None,
    adaptive: starting.Adaptive = None,
    no_inlining: starting.NoInlining = False,
    concrete_classes: starting.ConcreteClasses = False,
    each: starting.Each = None,
    size_limit: starting.SizeLimit = None,
    count_only: starting.CountOnly = False,
    on: starting.On = None,
    auto: starting.Auto = None,
    off: starting.Off = None,
) -> None:
    """Start a recording, which adds to what it holds.

    Tracing, alloc, exceptions and probes load the agent into the process.
    """
    hertz, kind = parameters.rate(rate), requests.recording(recording)
    starting.check_flags(kind, context.params)
    # The flags are asked for at each start, never inherited from an earlier one.
    is_sampling = kind == RECORDING_SAMPLING
    rules = {"on": on, "auto": auto, "off": off}
    numbers = starting.number("alloc_each", each), starting.number("alloc_size_limit", size_limit)
    with running_daemon(context) as client:
        handle = client.session(session)
        handle.start(
            recording,
            duration=duration,
            rate=hertz,
            clock=clock,
            blocking=blocking if is_sampling else None,
            tasks=tasks if is_sampling else None,
            mode=mode,
            adaptive=adaptive,
            no_inlining=no_inlining or None,
            concrete_classes=concrete_classes or None,
            each=numbers[0],
            size_limit=numbers[1],
            count_only=count_only or None,
            probes=[(word, glob) for word, globs in rules.items() for glob in globs or ()],
        )
    _note(each for each in handle.info.recordings if each.recording == kind)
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
    running = [each for each in session.recordings if each.state != pb.RECORDING_STATE_STOPPED]
    # The recorder is named only when it is all that runs.
    asked_for = [each for each in running if each.recording not in _ALWAYS_ON]
    sampled = [each for each in session.recordings if each.recording in _SAMPLED]
    return (
        session.id,
        session.pid,
        wording.enum_word(pb.SessionState, session.state),
        wording.moment(session.start_time),
        ",".join(map(_running_word, asked_for)) or ("telemetry" if running else "-"),
        f"{sum(each.samples for each in sampled):,}",
        session.parent_id or session.rule or "-",
        session.app_name,
    )


def _running_word(recording: pb.RecordingStatus) -> str:
    throttled = recording.throttled_rate_hz
    name = wording.enum_word(Recording, recording.recording)
    if recording.state == pb.RECORDING_STATE_PENDING:
        return f"{name} (pending)"
    return f"{name} (throttled to {throttled:,g} Hz)" if throttled else name


def _note(recordings: Iterable[pb.RecordingStatus]) -> None:
    for line in session_status.notes(recordings):
        terminal.note(line)
