"""`ynp report`: a view of a session or a snapshot."""

from importlib import import_module
from typing import Annotated

import typer

import ynp
from ynp import times
from ynpd.cli import filtering, parameters, selecting, terminal
from ynpd.cli.context import as_json, is_file, open_source, running_daemon, show, wants_json
from ynpd.cli.interrupts import Interrupts
from ynpd.cli.views.query import ROWS, Query

# Each is a module of ynpd.cli.views.
_VIEWS = (
    "grid",
    "tree",
    "callers",
    "lines",
    "threads",
    "timeline",
    "stacks",
    "telemetry",
    "frozen",
    "stalls",
)
_VIEWS_OF = {
    "--at": ["stacks"],
    "--follow": ["telemetry"],
    "--by": ["tree"],
    "--of": ["callers", "lines"],
}

Command = filtering.Command


@selecting.with_flags
def report(
    context: typer.Context,
    source: parameters.Source,
    view: Annotated[
        str | None,
        typer.Option("--view", metavar="VIEW", help=f"{', '.join(_VIEWS)}. Default: grid."),
    ] = None,
    limit: Annotated[
        str | None,
        typer.Option(
            "--limit",
            metavar="N",
            help=f"Rows to show, or the timeline's steps; 0 for all. Default: {ROWS} of the grid"
            " and telemetry, all in JSON.",
        ),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option("--at", metavar="TIME", help="Show the stacks at this moment."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option("--by", metavar="GROUP", help="Split the tree by thread or by process."),
    ] = None,
    of: Annotated[
        str | None,
        typer.Option("--of", metavar="NAME", help="The function whose callers or lines to show."),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Print a session's telemetry as it is taken.")
    ] = False,
    *,
    flags: selecting.Flags,
) -> None:
    """Show where the time went, and what each thread did."""
    name = _view(view, {"--at": at, "--follow": follow or None, "--by": by, "--of": of})
    selectors = flags.selectors(context)
    if at is not None:
        times.point(at)  # wrong usage is reported before a daemon is looked for
    query = Query(selectors, wants_json(context), parameters.limit(limit), at, by, of or "")
    if follow:
        _follow(context, source, query)
        return
    module = import_module(f"ynpd.cli.views.{name}")
    with open_source(context, source) as opened:
        show(context, module.fetch(opened, query), module.lines)


def _view(view: str | None, flags: dict[str, object]) -> str:
    given = [flag for flag, value in flags.items() if value is not None]
    implied = _VIEWS_OF[given[0]][0] if given else "grid"
    name = implied if view is None else view.strip().lower()
    if name not in _VIEWS:
        remedy = f"Choose from: {', '.join(_VIEWS)}."
        raise ynp.InvalidArgument(f"There is no view called '{view}'.", remedy)
    for flag in given:
        if name not in _VIEWS_OF[flag]:
            cause = f"{flag} does not go with the {name} view."
            raise ynp.InvalidArgument(cause, f"Use it with --view {' or '.join(_VIEWS_OF[flag])}.")
    return name


def _follow(context: typer.Context, name: str, query: Query) -> None:
    """Print the readings since --from, or of the last 10 s, and then each new one."""
    from ynpd.cli.views import telemetry

    if is_file(name) or name.startswith(("app:", "unit:")):
        cause = f"--follow needs one session, and '{name}' is not one."
        raise ynp.InvalidArgument(cause, "Name a session id or pid:N.")
    if query.selectors["end"] is not None or query.limit is not None:
        cause = "--follow prints every reading until the session ends."
        raise ynp.InvalidArgument(cause, "Leave out --to and --limit.")

    def print_readings(session: ynp.Session) -> None:
        earlier = session.telemetry(end=query.selectors["start"] or "-10s", limit=1).points
        if not query.json:
            terminal.say(telemetry.heading())
        for reply in session.follow_telemetry(earlier[-1].time if earlier else None):
            if query.json:
                terminal.say(as_json(reply, indent=None))
            else:
                reply.points[0].after_gap |= reply.missed
                terminal.say(*telemetry.point_lines(reply.points))
        terminal.note(f"The session has ended: {session.status().end_reason}.")

    with running_daemon(context) as client:
        session = client.session(name)
        Interrupts().wait(lambda: print_readings(session))
