"""The probes view: a table of timed events for each probe, or their sums by subject."""

from collections.abc import Iterator, Sequence
from copy import copy

import ynp
from ynp.v1.agent_pb2 import GetProbesResponse, ProbeGroup, ProbeRow, ProbeTable
from ynp.v1.common_pb2 import RECORDING_PROBES
from ynpd.cli import wording
from ynpd.cli.stacks import stack_lines
from ynpd.cli.tables import Column, table
from ynpd.cli.terminal import plain, styled
from ynpd.cli.views.coverage import agent_lines
from ynpd.cli.views.query import PLAIN, Query

BY = ("event", "subject")
SORTS = ("slowest", "time", "count")

_ROWS_OF_SEVERAL = 10
_EVENT = (
    Column("START"),
    Column("TIME", right=True),
    Column("THREAD", cut="end"),
    Column("OUTCOME", cut="end"),
    Column("AMOUNT", right=True),
    Column("OPERATION", cut="end"),
    Column("SUBJECT", cut="end"),
)
_GROUP = (
    *(Column(title, right=True) for title in ("COUNT", "TOTAL", "AVERAGE", "LONGEST", "AMOUNT")),
    *_EVENT[-2:],
)


def fetch(source: ynp.Source, query: Query) -> GetProbesResponse:
    # By time, the daemon puts the subjects with the most time in all first.
    slowest = "time" if query.by == "subject" else "duration"
    order = slowest if query.sort in (None, "slowest") else query.sort

    def ask(names: Sequence[str], limit: int) -> GetProbesResponse:
        return source.probes(
            names,
            order=order,
            stacks=query.stacks,
            subject=query.subject,
            limit=limit,
            **query.selectors,
        )

    reply = ask(query.probes, query.rows)
    if query.json or not query.rows or len(reply.tables) < 2:
        return reply
    # One busy probe must not crowd the others off the screen.
    limit = query.limit or _ROWS_OF_SEVERAL
    parts = [ask([each.probe], limit) for each in reply.tables]
    merged = GetProbesResponse(coverage=reply.coverage)
    for part in parts:
        merged.MergeFrom(GetProbesResponse(rows=part.rows, tables=part.tables, groups=part.groups))
    return merged


def lines(reply: GetProbesResponse, query: Query = PLAIN) -> Iterator[str]:
    for each in reply.tables:
        yield styled(plain(_title(each)), bold=True)
        if query.by == "subject":
            groups = [group for group in reply.groups if group.probe == each.probe]
            yield from table(_GROUP, map(_group_cells, groups)) if groups else ()
            shown = sum(group.count for group in groups)
        else:
            rows = [row for row in reply.rows if row.probe == each.probe]
            yield from _events(rows, query.stacks) if rows else ()
            shown = len(rows)
        yield from (*wording.more(each.count - shown, "event"), "")
    if not reply.tables:
        yield "No events are selected."
    if not reply.tables and not reply.coverage.HasField("start_time"):
        # Only events give this recording a range, so it may well have run.
        yield from wording.losses("Not kept", reply.coverage.lost)
        return
    coverage = copy(reply.coverage)
    for each in reply.tables:  # its title has said so
        coverage.lost.pop(f"{each.probe}_table_full", None)
    yield from agent_lines(coverage, RECORDING_PROBES)


def _title(probe: ProbeTable) -> str:
    title = f"{probe.probe}: {wording.count(probe.count, 'event')}"
    if probe.dropped:
        return f"{title}; {probe.dropped:,} older were dropped at probe_table_length_limit"
    return title


def _events(rows: Sequence[ProbeRow], stacks: bool) -> Iterator[str]:
    heading, *texts = table(_EVENT, map(_event_cells, rows))
    yield heading
    for row, text in zip(rows, texts, strict=True):
        yield text
        if stacks:
            yield from stack_lines(row.frames)


def _event_cells(row: ProbeRow) -> tuple[object, ...]:
    return (
        wording.instant(row.start),
        wording.fine_span(row.duration_ns),
        f"{row.thread or row.tid}{wording.on(row.host)}",
        row.outcome or "ok",
        f"{row.amount:,}" if row.HasField("amount") else "-",
        row.operation,
        _one_line(row.subject),
    )


def _group_cells(group: ProbeGroup) -> tuple[str, ...]:
    return (
        f"{group.count:,}",
        *map(wording.fine_span, (group.total_ns, group.total_ns // group.count, group.max_ns)),
        f"{group.amount:,}" if group.HasField("amount") else "-",
        group.operation,
        _one_line(group.subject),
    )


def _one_line(subject: str) -> str:
    """SQL is often written over several indented lines."""
    return " ".join(line.strip() for line in subject.strip().split("\n"))
