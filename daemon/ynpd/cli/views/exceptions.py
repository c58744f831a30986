"""The exceptions view: counts by class, thread or raising stack, and their rate over time."""

import math
from collections.abc import Iterator, Sequence

import ynp
from ynp.v1.agent_pb2 import GetExceptionsResponse, RatePoint
from ynp.v1.common_pb2 import RECORDING_EXCEPTIONS
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.views.coverage import agent_lines
from ynpd.cli.views.query import PLAIN, Query
from ynpd.cli.views.tree import branch

BY = ("class", "thread", "stack", "time")

_COUNTS = Column("COUNT%", right=True), Column("COUNT", right=True)
_CLASS = Column("EXCEPTION", cut="start"), Column("MODULE", cut="start")
_STEPS = 60
_LEVELS = "_▁▂▃▄▅▆▇█"  # the first is for none at all
_BAR = 40


def fetch(source: ynp.Source, query: Query) -> GetExceptionsResponse:
    if query.by == "time":
        return source.exceptions(buckets=query.rows, **query.selectors)
    stacks = query.by == "stack"
    return source.exceptions(
        stacks=stacks,
        buckets=0 if query.json else _STEPS,
        limit=query.tree_rows if stacks else query.rows,
        **query.selectors,
    )


def lines(reply: GetExceptionsResponse, query: Query = PLAIN) -> Iterator[str]:
    whole = reply.coverage.samples
    if whole:
        yield from _over_time(reply.points) if query.by == "time" else _counts(reply, query.by)
        yield ""
        yield f"{wording.count(whole, 'exception')}, caught ones too."
        if reply.points and query.by != "time":
            yield from _rate(reply.points)
    elif reply.coverage.HasField("start_time"):
        yield "No exception was raised in what is selected."
    yield from agent_lines(reply.coverage, RECORDING_EXCEPTIONS)


def _counts(reply: GetExceptionsResponse, by: str | None) -> Iterator[str]:
    whole = reply.coverage.samples

    def counts(count: int) -> tuple[str, str]:
        return wording.percent(count, whole), f"{count:,}"

    if by == "stack":
        columns = (*_COUNTS, Column("FUNCTION, THEN EXCEPTION", cut="end"))
        yield from table(columns, ((*counts(row.total_count), branch(row)) for row in reply.tree))
        shown = sum(row.count for row in reply.tree)
    elif by == "thread":
        yield from table(
            (*_COUNTS, Column("TID", right=True), Column("THREAD", cut="end"), *_CLASS),
            (
                (
                    *counts(row.count),
                    row.tid or "-",
                    row.thread + wording.on(row.host),
                    row.name,
                    row.module,
                )
                for row in reply.threads
            ),
        )
        shown = sum(row.count for row in reply.threads)
    else:
        rows = ((*counts(row.count), row.name, row.module) for row in reply.rows)
        yield from table((*_COUNTS, *_CLASS), rows)
        shown = sum(row.count for row in reply.rows)
    yield from wording.more(whole - shown, "exception")


def _over_time(points: Sequence[RatePoint]) -> list[str]:
    peak = max((point.per_second for point in points), default=0) or 1
    return table(
        (Column("UNTIL"), Column("COUNT", right=True), Column("A SECOND", right=True), Column("")),
        (
            (
                wording.instant(point.time),
                f"{point.count:,}",
                f"{point.per_second:,.1f}",
                "█" * math.ceil(_BAR * point.per_second / peak),
            )
            for point in points
        ),
    )


def _rate(points: Sequence[RatePoint]) -> Iterator[str]:
    top = max(points, key=lambda point: point.per_second)
    seconds = sum(point.span_ns for point in points) / 1e9
    if seconds and top.per_second:
        mean = sum(point.count for point in points) / seconds
        yield (
            f"Rate: {mean:,.1f} a second, and at its peak {top.per_second:,.1f},"
            f" at {wording.moment(top.time)}."
        )
        if len(points) > 1:
            shares = (point.per_second / top.per_second for point in points)
            yield "      " + "".join(_LEVELS[math.ceil(8 * share)] for share in shares)
