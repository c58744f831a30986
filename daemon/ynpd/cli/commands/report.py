"""`ynp report`: a view of a session or a snapshot."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Annotated, Any

import typer

import ynp
from ynp import times
from ynpd.cli import filtering, parameters, selecting, terminal
from ynpd.cli.context import (
    as_json,
    is_file,
    is_memory_snapshot,
    open_source,
    running_daemon,
    show,
    wants_json,
)
from ynpd.cli.interrupts import Interrupts
from ynpd.cli.views import VIEW_OF_DATA
from ynpd.cli.views.query import ROWS, Query

_EPISODE_VIEWS = ("frozen", "stalls")
_HEAP_VIEWS = ("paths", "classes", "dominators")
# Each is a module of ynpd.cli.views.
_VIEWS = (
    "grid",
    "tree",
    "callers",
    "lines",
    "threads",
    "hosts",
    "timeline",
    "stacks",
    "telemetry",
    *_EPISODE_VIEWS,
    "allocations",
    "exceptions",
    "probes",
    *_HEAP_VIEWS,
)
# The `lines` of these also takes the query.
_WORDED_BY_QUERY = (*_EPISODE_VIEWS, *VIEW_OF_DATA.values())
_VIEWS_OF = {
    "--at": ["stacks"],
    "--follow": ["telemetry"],
    "--probe": ["probes"],
    "--subject": ["probes"],
    "--stacks": ["probes"],
    "--sort": ["allocations", "probes"],
    "--by": ["tree", "allocations", "exceptions", "probes"],
    "--of": ["callers", "lines"],
    "--class": ["paths"],
    "--object": ["paths", "dominators"],
}

Command = filtering.Command


@selecting.with_flags
def report(
    context: typer.Context,
    source: parameters.Source,
    view: Annotated[
        str | None,
        typer.Option(
            "--view",
            metavar="VIEW",
            help=f"{', '.join(_VIEWS)}. Default: grid, or paths for a memory snapshot.",
        ),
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
        typer.Option(
            "--by",
            metavar="GROUP",
            help="Split the tree by thread, process or host; allocations by function, line, stack,"
            " thread, process or host; exceptions by class, thread, stack or time; probes by event"
            " or subject.",
        ),
    ] = None,
    of: Annotated[
        str | None,
        typer.Option("--of", metavar="NAME", help="The function whose callers or lines to show."),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Print a session's telemetry as it is taken.")
    ] = False,
    sort: Annotated[
        str | None,
        typer.Option(
            "--sort",
            metavar="ORDER",
            help="Allocations by bytes, count or live, which finds a leak. Probes by slowest, time"
            " or count. Default: the first.",
        ),
    ] = None,
    probes: Annotated[
        list[str] | None,
        typer.Option("--probe", metavar="PROBE", help="Only this probe, such as sql. Repeatable."),
    ] = None,
    subject: Annotated[
        str | None,
        typer.Option(
            "--subject",
            metavar="TEXT",
            help="Only the probes' events with this in their statement, path or other subject.",
        ),
    ] = None,
    stacks: Annotated[
        bool, typer.Option("--stacks", help="Show the stack of each probe's event.")
    ] = False,
    class_name: Annotated[
        str | None,
        typer.Option(
            "--class",
            metavar="NAME",
            help="Show what holds this class's instances: a glob over NAME or MODULE.NAME.",
        ),
    ] = None,
    object: Annotated[
        str | None,
        typer.Option(
            "--object",
            metavar="ID",
            help="The object whose paths or dominated objects to show: its id, or 0xADDRESS.",
        ),
    ] = None,
    *,
    flags: selecting.Flags,
) -> None:
    """Show where the time went, what each thread did, what the agent recorded, or a heap.

    Calls, allocations, exceptions and probes must be recorded first, which loads the agent:
    `ynp start SESSION tracing|alloc|exceptions|probes`, or `ynp record PID -O OPTION` with
    tracing, alloc_each=1000, exceptions=on or 'probe_on=*'.
    """
    given: dict[str, Any] = {
        "--at": at,
        "--follow": follow or None,
        "--probe": probes or None,
        "--subject": subject,
        "--stacks": stacks or None,
        "--sort": sort,
        "--by": by,
        "--of": of,
        "--class": class_name,
        "--object": object,
    }
    if view is None:
        view = VIEW_OF_DATA.get((flags.data or "").strip().lower())
    name = _view(view, given)
    if name in _HEAP_VIEWS:
        _check_heap_flags(name, flags, class_name, object)
    rows = parameters.limit(limit)
    is_bare = view is None and not flags.given and all(each is None for each in given.values())
    if is_bare and is_memory_snapshot(context, source):
        name = "paths"
    module = import_module(f"ynpd.cli.views.{name}")
    if by is not None:
        by = parameters.one_of("--by", by, module.BY)
    if sort is not None:
        sort = parameters.one_of("--sort", sort, module.SORTS)
    if sort == "count" and name == "probes":
        by = by or "subject"
    if stacks and by == "subject":
        raise ynp.InvalidArgument(
            "A subject has no one stack.", "Leave out --by and --sort, and name one with --subject."
        )
    if name in _EPISODE_VIEWS and wants_json(context):
        flags = replace(flags, no_filters=True)  # scripts get whole stacks unless they give rules
    selectors = ynp.Selectors() if name in _HEAP_VIEWS else flags.selectors(context)
    if at is not None:
        times.point(at)  # wrong usage is reported before a daemon is looked for
    query = Query(
        selectors,
        wants_json(context),
        rows,
        at,
        by,
        of or "",
        sort,
        tuple(probes or ()),
        stacks,
        class_name,
        object,
        subject or "",
    )
    if follow:
        _follow(context, source, query)
        return
    lines = partial(module.lines, query=query) if name in _WORDED_BY_QUERY else module.lines
    with open_source(context, source) as opened:
        show(context, module.fetch(opened, query), lines)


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


def _check_heap_flags(
    view: str, flags: selecting.Flags, class_name: str | None, object: str | None
) -> None:
    if flags.given:
        cause = f"{flags.given[0]} does not go with the {view} view, which shows one moment's heap."
        raise ynp.InvalidArgument(cause, "Leave it out.")
    if class_name is not None and object is not None:
        raise ynp.InvalidArgument("--class and --object do not go together.", "Give one of them.")
    if any(text is not None and not text.strip() for text in (class_name, object)):
        flag = "--object" if class_name is None else "--class"
        remedy = "The views `classes` and `dominators` list the names and ids."
        raise ynp.InvalidArgument(f"The text after {flag} is empty.", remedy)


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
