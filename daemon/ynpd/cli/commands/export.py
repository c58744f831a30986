"""`ynp export`: a session or a snapshot as a file for another tool."""

from typing import Annotated

import typer

from ynp.v1.view_pb2 import ExportResponse
from ynpd.cli import filtering, formats, parameters, terminal
from ynpd.cli.context import open_source, show, wants_json
from ynpd.cli.destination import Destination, saved_lines


def export(
    context: typer.Context,
    source: parameters.Source,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="FILE", help="The file; - for standard output.")
    ],
    format: parameters.Format = None,
    clock: parameters.Clock = None,
    start: parameters.From = None,
    end: parameters.To = None,
    threads: parameters.Threads = None,
    states: parameters.States = None,
    no_idle: parameters.NoIdle = False,
    data: parameters.Data = None,
    functions: parameters.Functions = None,
    live: parameters.Live = False,
    finished: parameters.Finished = False,
    include: filtering.Include = None,
    exclude: filtering.Exclude = None,
    no_filters: filtering.NoFilters = False,
) -> None:
    """Write a profile, or a part of it, in a format of your choice."""
    format = formats.choose(format, output)
    rules = filtering.rules(context, include, exclude, no_filters or format == "ynp")
    selectors = parameters.selectors(
        clock, start, end, threads, states, no_idle, data, functions, live, finished, rules
    )
    with (
        Destination(context, output, format) as destination,
        open_source(context, source) as opened,
        destination.writing() as file,
    ):
        coverage = opened.export(file, format, **selectors)
    saved = saved_lines(destination.name, format, coverage)
    terminal.say(*saved, err=destination.is_stdout or wants_json(context))
    show(context, ExportResponse(coverage=coverage), lambda _: ())
