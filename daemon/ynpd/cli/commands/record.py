"""`ynp record`: attach, record, save and show the hot spots, in one go."""

import os
import signal
from contextlib import ExitStack, suppress
from functools import partial
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import ynp
from ynp import requests, times
from ynp.addresses import listener_pid
from ynp.v1.session_pb2 import SESSION_STATE_ENDED, SamplingSettings
from ynpd.cli import formats, leads, masters, parameters, terminal
from ynpd.cli.context import any_daemon, broker_address, daemon_address, open_source
from ynpd.cli.destination import Destination, Saved, named_or_new, rescue, save
from ynpd.cli.family import Family
from ynpd.cli.interrupts import Interrupts
from ynpd.cli.launcher import Launch
from ynpd.cli.own_session import discard
from ynpd.cli.recipe import Recipe, Sampling
from ynpd.cli.summary import Summary
from ynpd.cli.wording import EXITED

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
    flags = Sampling(parameters.rate(rate), clock, blocking, tasks)
    settings = requests.sampling(duration, flags.rate, clock, blocking)
    if not isinstance(target, int):
        _prepare_launch(context, settings)
    recipe = Recipe.of(items, files, flags)
    recipe.selectors_for(format)  # a refusal comes before anything is recorded
    if not many:
        _record_one(context, target, recipe, duration, output, format)
        return

    from ynpd.cli.many.plan import Plan
    from ynpd.cli.many.recording import recorded

    name = _application(hosts, app, bool(pid or context.args or context.meta["command"]), recipe)
    seconds = settings.duration.ToNanoseconds() / 1e9 or None
    patience = times.duration(wait or _WAIT).ToNanoseconds() / 1e9
    plan = Plan(name, items, files, seconds, recipe.recordings, recipe.start_afresh, patience)
    with (
        named_or_new(context, output, format) as destination,
        recorded(broker_address(context), hosts or (), plan) as (path, interrupts),
        open_source(context, str(path)) as source,
    ):
        summary = _keep(source, name, recipe, destination, format, interrupts)
    summary.print(context, bool(destination and destination.is_stdout))


def _record_one(
    context: typer.Context,
    target: int | list[str],
    recipe: Recipe,
    duration: str | None,
    output: str | None,
    format: str,
) -> None:
    with ExitStack() as stack:
        destination = stack.enter_context(named_or_new(context, output, format))
        process = target if isinstance(target, int) else Launch(target, hold=bool(recipe.by_agent))
        launch = stack.enter_context(process) if isinstance(process, Launch) else None
        client = stack.enter_context(any_daemon(context))
        advice = masters.advice(client, process, recipe) if isinstance(process, int) else ""
        if advice and duration:
            recipe = masters.impatient(recipe, duration)
        session = stack.enter_context(_attach(client, process, recipe))
        # The daemon's own options may have asked for them.
        is_alone = "children" not in session.info.options
        advice = advice if is_alone else ""

        interrupts = Interrupts()
        # A child that is forked from the program never starts a __main__.
        from_main = launch is not None and not launch.missed and not recipe.children
        family = None if is_alone or from_main else stack.enter_context(Family(session))
        start = partial(recipe.start_agent, from_main=from_main, family=family, advice=advice)
        try:
            interrupts.wait(partial(start, session, duration))
            recipe.start_sampling(session, duration)
        except ynp.Error as error:
            discard(session)
            raise (_early_failure(launch, error) if launch else error) from None
        if launch:
            launch.release()
        root = session.info.pid
        lookout = stack.enter_context(leads.Lookout(client, root)) if is_alone else None
        failure = _wait(session, recipe, family, interrupts)
        ended = session.info.state == SESSION_STATE_ENDED
        summary = _keep(session, session.info.app_name, recipe, destination, format, interrupts)
        discard(session)
        left_out = lookout.workers(is_running=not ended) if lookout else ""

    summary.print(context, bool(destination and destination.is_stdout))
    if family and (gaps := family.gaps()):
        terminal.note(gaps)
    if left_out:
        terminal.note(f"{left_out} Add --children to record them too.")
    # How a launched command exited is told below, but not that it had left Python before.
    if ended and not (launch and session.info.end_reason == EXITED):
        terminal.note(f"The recording has ended: {session.info.end_reason}.")
    if launch:
        if launch.missed:
            terminal.note(f"The program's start is not in the recording: {launch.missed}.")
        if ended and session.info.end_reason == EXITED:
            launch.await_exit()
        _see_off(launch, interrupts)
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


def _application(hosts: list[str] | None, app: str | None, has_target: bool, recipe: Recipe) -> str:
    if has_target or not hosts or not app or not app.strip():
        raise ynp.InvalidArgument(
            "Recording many hosts takes both --hosts and --app, and no PID or command.",
            "Write `ynp record --hosts 'web-*' --app shop`.",
        )
    if recipe.children:
        raise ynp.InvalidArgument(
            "--children does not go with --hosts, which records each process of the application.",
            "Leave it out.",
        )
    return app.strip()


def _prepare_launch(context: typer.Context, settings: SamplingSettings) -> None:
    """Refuse now what the daemon would refuse once the command runs.

    This also loads the sampler, which an embedded daemon would do while the command is starting.
    """
    from ynpd.sessions.errors import Refusal
    from ynpd.sessions.sampling_plan import SamplingPlan

    if daemon_address(context) is None:
        import ynpd.sessions.attendant  # noqa: F401
    try:
        SamplingPlan().updated(settings)
    except Refusal as refusal:
        raise ynp.InvalidArgument(refusal.cause, refusal.remedy) from refusal


def _attach(client: ynp.Client, process: int | Launch, recipe: Recipe) -> ynp.Session:
    attach = partial(client.attach, options=recipe.options, files=recipe.files, while_watched=True)
    if isinstance(process, int):
        return attach(process)
    if recipe.children:
        from ynpd.sessions.processes import mark_as_root

        mark_as_root(process.pid)
    process.start(tracer=listener_pid(client.address))
    process.wait_held(_STARTUP_SECONDS)
    try:
        return attach(process.pid, wait=_STARTUP_SECONDS)
    except ynp.Error as error:
        raise _early_failure(process, error) from None


def _early_failure(launch: Launch, error: ynp.Error) -> ynp.Error:
    """The error, with what has become of the command."""
    if isinstance(error, ynp.NoSuchProcess):
        launch.await_exit()
    if ending := launch.ending():
        if launch.missed:
            return ynp.Error(
                f"'{launch.name}' {ending} before it could be recorded: {launch.missed}.",
                "Launch Python itself or a Python script, without -I, -E or -S.",
            )
        return ynp.Error(
            f"'{launch.name}' {ending} before it could be sampled.",
            "Record a Python that runs for longer. If the command only starts one, use --children.",
        )
    return ynp.Error(error.cause, f"{error.remedy} It runs on, as PID {launch.pid}.".strip())


def _wait(
    session: ynp.Session, recipe: Recipe, family: Family | None, interrupts: Interrupts
) -> ynp.Error | None:
    """Wait for the end and stop recording. Returns the failure that ended it, if one did."""
    terminal.progress(
        f"Recording {session.info.app_name}, PID {session.info.pid}. Ctrl-C stops and saves."
    )
    for recording in recipe.recordings:
        try:
            interrupts.wait(partial(session.wait, recording))
        except ynp.Unavailable:
            raise
        except ynp.Error as failure:
            if not family or recording not in recipe.by_agent:
                return failure
            family.take_stock(recording)
    if interrupts.received:
        terminal.progress("")  # past the echo of ^C
        for recording in recipe.recordings:
            if family and recording in recipe.by_agent:
                family.take_stock(recording)
            with suppress(ynp.WrongState):  # a stuck target must not cost what was recorded
                session.stop(recording)
    return None


def _keep(
    source: ynp.Source,
    app_name: str,
    recipe: Recipe,
    destination: Destination | None,
    format: str,
    interrupts: Interrupts,
) -> Summary:
    """Write the recording. If that fails, put it somewhere safe."""
    write = partial(source.export, format=format, **recipe.selectors_for(format))
    try:
        name, coverage = save(write, destination, app_name, format)
    except BrokenPipeError:
        # A reader that has seen enough is no failure. One that the same Ctrl-C ended is.
        if not interrupts.received:
            discard(source)
            raise
        cause = "The pipe was closed before the recording was written."
    except ynp.StorageError as error:
        cause = error.cause
    else:
        return Summary.of(source, recipe, Saved(name, format, coverage))
    path = rescue(source.export, app_name)
    discard(source)
    raise ynp.StorageError(cause, f"The recording is safe in {path}, which `ynp export` converts.")


def _see_off(launch: Launch, interrupts: Interrupts) -> None:
    """Say what became of the command. On a terminal, stay with it: an orphan cannot read there."""
    if not launch.ending() and os.isatty(0):
        terminal.progress(f"Waiting for '{launch.name}', PID {launch.pid}. Ctrl-C goes to it.")
        interrupts.until(launch.ending, (signal.SIGTERM, signal.SIGHUP))
    terminal.note(f"'{launch.name}' {launch.ending() or f'runs on, as PID {launch.pid}'}.")
