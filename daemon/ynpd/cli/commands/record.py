"""`ynp record`: attach, record, save and show the hot spots, in one go."""

import os
import signal
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import ynp
from ynp import requests, times
from ynp.addresses import listener_pid
from ynp.v1.common_pb2 import CLOCK_GIL
from ynp.v1.session_pb2 import SESSION_STATE_ENDED, SamplingSettings
from ynp.v1.view_pb2 import Coverage
from ynpd.cli import formats, leads, parameters, terminal
from ynpd.cli.agent_recordings import AgentRecordings
from ynpd.cli.context import any_daemon, broker_address, open_source, show, wants_json
from ynpd.cli.destination import Destination, named_or_new, new_file, saved_lines
from ynpd.cli.interrupts import Interrupts
from ynpd.cli.launcher import Launch
from ynpd.cli.views import grid
from ynpd.cli.wording import EXITED

_HOT_SPOTS = 15
# A launched command may be a script that takes its time before it execs Python.
_STARTUP_SECONDS = 10
_WAIT = "30s"


class Command(TyperCommand):
    """Sets aside what follows `--`, which the parser would mix with the PID."""

    allow_extra_args = True

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


def record(
    context: typer.Context,
    pid: Annotated[
        str | None,
        typer.Argument(metavar="PID | -- COMMAND...", help="A process, or a command to launch."),
    ] = None,
    duration: parameters.Duration = None,
    rate: parameters.Rate = None,
    clock: parameters.Clock = None,
    output: parameters.Output = None,
    format: parameters.Format = None,
    blocking: parameters.Blocking = False,
    tasks: parameters.Tasks = False,
    children: Annotated[
        bool, typer.Option("--children", help="Also record its Python descendants.")
    ] = False,
    options: parameters.Options = None,
    hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--hosts",
            metavar="PATTERN",
            help="Record --app on the broker's hosts that match this glob. Repeatable.",
        ),
    ] = None,
    app: Annotated[
        str | None, typer.Option("--app", metavar="NAME", help="The application, with --hosts.")
    ] = None,
    wait: Annotated[
        str | None,
        typer.Option(
            "--wait",
            metavar="DURATION",
            help=f"Leave out a host that is silent for so long. Default: {_WAIT}.",
        ),
    ] = None,
) -> None:
    """Profile a process, save the result and print the hot spots.

    It ends at the duration, at Ctrl-C or when the target exits. A launched command is never
    stopped by ynp. With options such as `-O tracing=full` it records those from a command's first
    line, and samples only if `-O sampling`, --rate, --blocking or --tasks asks for that too.
    With --hosts and --app it records an application on many hosts, into one snapshot.
    """
    many = bool(hosts) or app is not None or wait is not None
    target = 0 if many else _target(pid, context.args, context.meta["command"])
    format = formats.choose(format, output)
    items, files = parameters.session_options([*(options or []), *["children"] * children])
    hertz = parameters.rate(rate)
    settings = requests.sampling(duration, hertz, clock, blocking)
    if not isinstance(target, int):
        _prepare_launch(settings)
    agent = AgentRecordings.asked_by(items, files)
    traces = "tracing" in agent.names
    tracing_clock = clock if traces and settings.clock != CLOCK_GIL else None
    samples = not agent.names or agent.need_sampling
    samples |= bool(rate or blocking or tasks or clock != tracing_clock)
    recordings = (*agent.names, *["sampling"] * samples)
    selectors: ynp.Selectors = {}
    if not samples and not traces and format != "ynp":
        selectors["data"] = agent.first_for(format)

    begin_agent = partial(agent.begin, clock=tracing_clock)

    def begin_sampling(session: ynp.Session, length: float | str | None) -> None:
        if samples:
            session.start(duration=length, rate=hertz, clock=clock, blocking=blocking, tasks=tasks)

    def start(session: ynp.Session, length: float | None) -> None:
        # The options have started these, and a host that was ready early must not weigh more.
        for recording in recordings if agent.need_sampling else agent.names:
            session.wait_started(recording)
            session.clear(recording)
        begin_agent(session, length, from_main=False)
        begin_sampling(session, length)

    def keep(
        source: ynp.Source, app_name: str, destination: Destination | None, interrupts: Interrupts
    ) -> Callable[[], None]:
        """Save it, and return what prints the result."""
        name, saved = _save(source, app_name, destination, format, selectors, interrupts)
        views = list(agent.views(source, _HOT_SPOTS))
        if samples or traces:
            views.insert(0, (source.grid(limit=_HOT_SPOTS, no_idle=not traces), grid.lines))
        elif format == "ynp":  # which would be told by the recorder's samples
            saved = views[0][0].coverage
        closing = [
            *(leads.contention(source) if samples else ()),
            *leads.episodes(source),
            *saved_lines(name, format, saved),
        ]
        return partial(_print, context, views, closing, bool(destination and destination.is_stdout))

    if many:
        from ynpd.cli.many.plan import Plan
        from ynpd.cli.many.recording import recorded

        name = _application(hosts, app, bool(pid or context.args or context.meta["command"]), items)
        seconds = settings.duration.ToNanoseconds() / 1e9 or None
        patience = times.duration(wait or _WAIT).ToNanoseconds() / 1e9
        plan = Plan(name, items, files, seconds, recordings, start, patience)
        with (
            named_or_new(context, output, format) as destination,
            recorded(broker_address(context), hosts or (), plan) as (path, interrupts),
            open_source(context, str(path)) as source,
        ):
            tell = keep(source, name, destination, interrupts)
        tell()
        return

    with ExitStack() as stack:
        destination = stack.enter_context(named_or_new(context, output, format))
        process = target if isinstance(target, int) else Launch(target, hold=bool(agent.names))
        if isinstance(process, Launch):
            stack.enter_context(process)
        client = stack.enter_context(any_daemon(context))
        session = stack.enter_context(_attach(client, process, items, files))

        interrupts = Interrupts()
        # A child that is forked from the program never starts a __main__.
        from_main = isinstance(process, Launch) and not process.missed and "children" not in items
        try:
            interrupts.wait(partial(begin_agent, session, duration, from_main=from_main))
            begin_sampling(session, duration)
        except ynp.Error as error:
            _forget(session)
            raise _early_failure(process, error) from None
        if isinstance(process, Launch):
            process.release()
        failure = _wait(session, recordings, interrupts)
        ended = session.info.state == SESSION_STATE_ENDED
        root = session.info.pid
        tell = keep(session, session.info.app_name, destination, interrupts)
        _forget(session)
        left_out = "" if ended or "children" in items else leads.workers(client, root)

    tell()
    if left_out:
        terminal.note(f"{left_out} Add --children to record them too.")
    # How a launched command exited is told below, but not that it had left Python before.
    if ended and not (isinstance(process, Launch) and session.info.end_reason == EXITED):
        terminal.note(f"The recording has ended: {session.info.end_reason}.")
    if isinstance(process, Launch):
        if process.missed:
            terminal.note(f"The program's start is not in the recording: {process.missed}.")
        _see_off(process, interrupts)
    if failure:
        raise failure


def _target(pid: str | None, extra: list[str], command: list[str]) -> int | list[str]:
    if pid is None and command and command[0]:
        return command
    if pid is not None and not extra and not command and pid.strip().isdecimal():
        return parameters.pid(pid)
    raise ynp.InvalidArgument(
        "`ynp record` takes either one PID or a command after --.",
        "Write `ynp record 1234` or `ynp record -- python app.py`.",
    )


def _application(
    hosts: list[str] | None, app: str | None, has_target: bool, options: list[str]
) -> str:
    if has_target or not hosts or not app or not app.strip():
        raise ynp.InvalidArgument(
            "Recording many hosts takes both --hosts and --app, and no PID or command.",
            "Write `ynp record --hosts 'web-*' --app shop`.",
        )
    if "children" in options:
        raise ynp.InvalidArgument(
            "--children does not go with --hosts, which records each process of the application.",
            "Leave it out.",
        )
    return app.strip()


def _print(
    context: typer.Context,
    views: Sequence[tuple[Any, Callable[[Any], Iterable[str]]]],
    closing: Sequence[str],
    data_on_stdout: bool,
) -> None:
    on_stderr = wants_json(context) or data_on_stdout
    if wants_json(context):
        show(context, views[0][0], lambda _: ())
    else:
        for place, (reply, lines) in enumerate(views):
            terminal.say(*[""] * bool(place), *lines(reply), err=on_stderr)
    terminal.say(*closing, err=on_stderr)


def _prepare_launch(settings: SamplingSettings) -> None:
    """Refuse now what the daemon would refuse once the command runs.

    This also loads the sampler, which an embedded daemon would do while the command is starting.
    """
    import ynpd.sessions.attendant  # noqa: F401
    from ynpd.sessions.errors import Refusal
    from ynpd.sessions.sampling_plan import SamplingPlan

    try:
        SamplingPlan().updated(settings)
    except Refusal as refusal:
        raise ynp.InvalidArgument(refusal.cause, refusal.remedy) from refusal


def _attach(
    client: ynp.Client, process: int | Launch, options: list[str], files: dict[str, str]
) -> ynp.Session:
    from ynpd.sessions.processes import mark_as_root

    if isinstance(process, int):
        return client.attach(process, options, files=files, while_watched=True)
    if "children" in options:
        mark_as_root(process.pid)
    process.start(tracer=listener_pid(client.address))
    process.wait_held(_STARTUP_SECONDS)
    try:
        return client.attach(
            process.pid, options, files=files, wait=_STARTUP_SECONDS, while_watched=True
        )
    except ynp.Error as error:
        raise _early_failure(process, error) from None


def _early_failure(process: int | Launch, error: ynp.Error) -> ynp.Error:
    """The error, with what has become of a launched command."""
    if isinstance(process, int):
        return error
    if ending := process.ending():
        if process.missed:
            return ynp.Error(
                f"'{process.name}' {ending} before it could be recorded: {process.missed}.",
                "Launch Python itself or a Python script, without -I, -E or -S.",
            )
        return ynp.Error(
            f"'{process.name}' {ending} before it could be sampled.",
            "Record a command that is Python itself, or execs it, and that runs for longer.",
        )
    return ynp.Error(error.cause, f"{error.remedy} It runs on, as PID {process.pid}.".strip())


def _wait(
    session: ynp.Session, recordings: Sequence[str], interrupts: Interrupts
) -> ynp.Error | None:
    """Wait for the end and stop recording. Returns the failure that ended it, if one did."""
    terminal.progress(
        f"Recording {session.info.app_name}, PID {session.info.pid}. Ctrl-C stops and saves."
    )
    try:
        for recording in recordings:
            interrupts.wait(partial(session.wait, recording))
    except ynp.Unavailable:
        raise
    except ynp.Error as failure:
        return failure
    if interrupts.received:
        terminal.progress("")  # past the echo of ^C
        for recording in recordings:
            with suppress(ynp.WrongState):  # a stuck target must not cost what was recorded
                session.stop(recording)
    return None


def _save(
    session: ynp.Source,
    app_name: str,
    destination: Destination | None,
    format: str,
    selectors: ynp.Selectors,
    interrupts: Interrupts,
) -> tuple[str, Coverage]:
    """Write the recording, and return where and what. If that fails, put it somewhere safe."""
    try:
        if destination is None:
            with new_file(Path(), app_name, format) as path:
                return str(path), session.export(path, format, **selectors)
        with destination.writing() as file:
            coverage = session.export(file, format, **selectors)
        return destination.name, coverage
    except BrokenPipeError:
        # A reader that has seen enough is no failure. One that the same Ctrl-C ended is.
        if not interrupts.received:
            _forget(session)
            raise
        cause = "The pipe was closed before the recording was written."
    except ynp.StorageError as error:
        cause = error.cause
    with new_file(Path(tempfile.gettempdir()), app_name, "ynp") as path:
        path.chmod(0o600)
        session.export(path)
    _forget(session)
    raise ynp.StorageError(cause, f"The recording is safe in {path}, which `ynp export` converts.")


def _forget(source: ynp.Source) -> None:
    if isinstance(source, ynp.Session):
        with suppress(ynp.Error):
            source.detach(discard=True)


def _see_off(launch: Launch, interrupts: Interrupts) -> None:
    """Say what became of the command. On a terminal, stay with it: an orphan cannot read there."""
    if not launch.ending() and os.isatty(0):
        terminal.progress(f"Waiting for '{launch.name}', PID {launch.pid}. Ctrl-C goes to it.")
        interrupts.wait(partial(launch.ending, wait=True), (signal.SIGTERM, signal.SIGHUP))
    terminal.note(f"'{launch.name}' {launch.ending() or f'runs on, as PID {launch.pid}'}.")
