"""`ynp export`: a session or a snapshot as a file for another tool."""

from dataclasses import replace
from typing import Annotated

import typer

from ynp.v1.view_pb2 import ExportResponse
from ynpd.cli import filtering, formats, parameters, selecting, terminal
from ynpd.cli.context import is_memory_snapshot, open_source, show, wants_json
from ynpd.cli.destination import Destination, saved_lines
from ynpd.cli.views.allocations import SORTS, measure_of

Command = filtering.Command


@selecting.with_flags
def export(
    context: typer.Context,
    source: parameters.Source,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="FILE", help="The file; - for standard output.")
    ],
    format: parameters.Format = None,
    measure: Annotated[
        str | None,
        typer.Option(
            "--measure",
            metavar="MEASURE",
            help="What an allocation weighs: bytes, count or live. It implies --data alloc.",
        ),
    ] = None,
    *,
    flags: selecting.Flags,
) -> None:
    """Write a profile, or a part of it, in a format of your choice."""
    format = formats.choose(format, output)
    selectors = replace(flags, no_filters=flags.no_filters or format == "ynp").selectors(context)
    if measure is not None:
        selectors["data"] = flags.data or "alloc"
        selectors["measure"] = measure_of(parameters.one_of("--measure", measure, SORTS))
    with (
        Destination(context, output, format) as destination,
        open_source(context, source) as opened,
        destination.writing() as file,
    ):
        is_memory = is_memory_snapshot(context, source)
        coverage = opened.export(file, format, **selectors)
    saved = list(saved_lines(destination.name, format, coverage))
    if is_memory and format == "ynp":
        saved.append("The heap is in it too.")
    elif is_memory:
        saved.append("The heap is not in it: only the format ynp keeps that.")
    terminal.say(*saved, err=destination.is_stdout or wants_json(context))
    show(context, ExportResponse(coverage=coverage), lambda _: ())
