"""`ynp diff`: what grew and shrank between two sources, or two ranges of one."""

import math
from collections.abc import Iterator
from typing import Annotated

import typer

import ynp
from ynp import requests
from ynp.v1.analysis_pb2 import DiffRow, GetDiffResponse
from ynp.v1.common_pb2 import RECORDING_TRACING, Clock
from ynpd.cli import filtering, parameters, selecting, terminal, wording
from ynpd.cli.context import is_memory_snapshot, open_pair, show, wants_json
from ynpd.cli.tables import Column, table
from ynpd.cli.views import growth
from ynpd.cli.views.coverage import counted, host_lines
from ynpd.cli.views.grid import dropped_lines
from ynpd.cli.views.query import Query

_COLUMNS = (
    Column("CHANGE", right=True),
    Column("OLD SELF", right=True),
    Column("NEW SELF", right=True),
    Column("IN TOTAL", right=True),
    Column("FUNCTION", cut="start"),
    Column("WHERE", cut="start"),
)
_CALL_COLUMNS = tuple(
    Column(f"{side} {what}", right=True) for what in ("CALLS", "AVG") for side in ("OLD", "NEW")
)

Command = filtering.Command


@selecting.with_flags
def diff(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD", help="A source, as for `ynp report`.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Another, or the same.")],
    fail_above: Annotated[
        str | None,
        typer.Option(
            "--fail-above",
            metavar="PERCENT",
            help="Exit with 1 if a function, or the heap, grew by more.",
        ),
    ] = None,
    limit: Annotated[
        str | None, typer.Option("--limit", metavar="N", help="Rows to show; 0 for all.")
    ] = None,
    old_start: Annotated[
        str | None, typer.Option("--old-from", metavar="TIME", help="Give OLD its own range.")
    ] = None,
    old_end: Annotated[
        str | None, typer.Option("--old-to", metavar="TIME", help="The end of that range.")
    ] = None,
    old_hosts: Annotated[
        list[str] | None,
        typer.Option("--old-host", metavar="HOST", help="Give OLD its own hosts. Repeatable."),
    ] = None,
    *,
    flags: selecting.Flags,
) -> None:
    """Show what grew and shrank, for each second recorded, in percent of OLD's whole.

    Two memory snapshots are compared by class and by retainer, unless a selector such as
    `--data sampling` asks for their times.
    """
    bar = _percent(fail_above)
    query = Query({}, wants_json(context), parameters.limit(limit))
    is_bare = not flags.given and not old_hosts and old_start is None and old_end is None
    heaps = [name for name in (old, new) if is_bare and is_memory_snapshot(context, name)]
    if len(heaps) == 2:
        _diff_heaps(context, old, new, query, bar)
        return
    selectors = flags.selectors(context)
    old_selectors = selectors.copy()
    if old_start is not None or old_end is not None:
        old_selectors.update({"start": old_start, "end": old_end})
    if old_hosts:
        old_selectors["hosts"] = old_hosts
    requests.selector(**old_selectors)  # wrong usage is reported before a daemon is looked for
    with open_pair(context, old, new) as (before, after):
        reply = after.diff(before, old_selectors, limit=query.rows, **selectors)
    if heaps:
        terminal.note(f"Only {heaps[0]} is a memory snapshot, so times are compared and not heaps.")
    show(context, reply, _lines)
    _check("A function", reply.greatest_growth_percent, bar)


def _diff_heaps(context: typer.Context, old: str, new: str, query: Query, bar: float) -> None:
    with open_pair(context, old, new, heaps=True) as (before, after):
        reply = after.heap_diff(before, limit=query.heap_rows(growth.ROWS))
    show(context, reply, growth.lines)
    _check("The heap", growth.percent(reply), bar)


def _check(what: str, percent: float, bar: float) -> None:
    if percent > bar + 1e-9:
        raise ynp.Error(f"{what} grew by {percent:.1f}%, and --fail-above is {bar:g}%.", "")


def _percent(text: str | None) -> float:
    try:
        if (percent := math.inf if text is None else float(text.strip().removesuffix("%"))) >= 0:
            return percent
    except ValueError:
        pass
    raise ynp.InvalidArgument(f"'{text}' is not a percentage.", "Give one such as 10.")


def _lines(reply: GetDiffResponse) -> Iterator[str]:
    traced = RECORDING_TRACING in (reply.old_coverage.data, reply.new_coverage.data)
    columns = (*_COLUMNS[:4], *_CALL_COLUMNS, *_COLUMNS[4:]) if traced else _COLUMNS
    yield from table(columns, (_cells(row, reply, traced) for row in reply.rows))
    yield from wording.more(reply.total_rows - len(reply.rows), "function")
    yield ""
    yield from dropped_lines(reply.rows)
    if traced:
        yield "CALLS are of the whole side, and AVG is the total time of one call."
    yield "Times are for each second recorded. Changes are in percent of the old whole."
    for name, coverage, elapsed_ns in (
        ("Old", reply.old_coverage, reply.old_elapsed_ns),
        ("New", reply.new_coverage, reply.new_elapsed_ns),
    ):
        clock = wording.enum_word(Clock, coverage.clock)
        yield (
            f"{name}: {counted(coverage)} in {wording.span(elapsed_ns)};"
            f" {wording.span(coverage.total_ns)} on the {clock} clock."
        )
        yield from host_lines(coverage)


def _cells(row: DiffRow, reply: GetDiffResponse, traced: bool) -> tuple[str, ...]:
    return (
        f"{row.self_change_percent:+z.1f}%",
        wording.span(row.old_self_ns * 10**9 // reply.old_elapsed_ns),
        wording.span(row.new_self_ns * 10**9 // reply.new_elapsed_ns),
        f"{row.total_change_percent:+z.1f}%",
        *(_call_cells(row) if traced else ()),
        wording.marked(row, row.dropped),
        wording.place(row.module, row.file, row.line),
    )


def _call_cells(row: DiffRow) -> tuple[str, ...]:
    return (
        f"{row.old_calls:,}" if row.HasField("old_calls") else "-",
        f"{row.new_calls:,}" if row.HasField("new_calls") else "-",
        wording.fine_span(row.old_total_ns // row.old_calls) if row.old_calls else "-",
        wording.fine_span(row.new_total_ns // row.new_calls) if row.new_calls else "-",
    )
