"""`ynp report`: a view of a session or a snapshot."""

from functools import partial
from typing import Annotated

import typer

import ynp
from ynpd.cli import parameters
from ynpd.cli.context import open_source, show, wants_json
from ynpd.cli.grid import grid_lines

_ROWS = 30


def report(
    context: typer.Context,
    source: parameters.Source,
    view: Annotated[
        str, typer.Option("--view", metavar="VIEW", help="grid: self and total time by function.")
    ] = "grid",
    limit: Annotated[
        str | None,
        typer.Option(
            "--limit", metavar="N", help=f"Rows to show; 0 for all. Default: {_ROWS}, all in JSON."
        ),
    ] = None,
    clock: parameters.Clock = None,
    start: parameters.From = None,
    end: parameters.To = None,
    threads: parameters.Threads = None,
    states: parameters.States = None,
    no_idle: parameters.NoIdle = False,
    data: parameters.Data = None,
) -> None:
    """Show where the time went."""
    if view.lower() != "grid":
        raise ynp.InvalidArgument(f"There is no view called '{view}'.", "Choose from: grid.")
    if limit is None:
        rows = 0 if wants_json(context) else _ROWS
    elif limit.isdecimal() and len(limit) < 10:
        rows = int(limit)
    else:
        raise ynp.InvalidArgument(f"'{limit}' is not a number of rows.", "Give one, or 0 for all.")
    selectors = parameters.selectors(clock, start, end, threads, states, no_idle, data)
    with open_source(context, source) as opened:
        show(context, opened.grid(limit=rows, **selectors), partial(grid_lines, no_idle=no_idle))
