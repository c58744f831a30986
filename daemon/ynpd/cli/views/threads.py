"""The threads view: each thread's CPU time, GIL wait and states."""

from collections.abc import Iterator

import ynp
from ynp.v1.common_pb2 import ThreadState
from ynp.v1.timeline_pb2 import GetThreadsResponse, ThreadRow
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.views.coverage import data_lines
from ynpd.cli.views.query import Query

_COLUMNS = (
    Column("TID", right=True),
    Column("THREAD", cut="end"),
    Column("CPU", right=True),
    Column("GIL WAIT", right=True),
    Column("STATUS"),
    Column("TIME SPENT", cut="end"),
)


def fetch(source: ynp.Source, query: Query) -> GetThreadsResponse:
    reply = source.threads(**query.selectors)
    if query.limit:
        del reply.rows[query.limit :]
    return reply


def lines(reply: GetThreadsResponse) -> Iterator[str]:
    if not reply.rows:
        yield "No thread has a sample that is selected."
    elif reply.rows[0].host:
        placed = (Column("HOST"), Column("PID", right=True), *_COLUMNS)
        yield from (*table(placed, ((row.host, row.pid, *_cells(row)) for row in reply.rows)), "")
    elif len({row.pid for row in reply.rows}) == 1:
        yield from (*table(_COLUMNS, map(_cells, reply.rows)), "")
    else:
        columns = (Column("PID", right=True), *_COLUMNS)
        yield from (*table(columns, ((row.pid, *_cells(row)) for row in reply.rows)), "")
    yield from data_lines(reply.coverage)


def _cells(row: ThreadRow) -> tuple[object, ...]:
    shares = [(each.state, round(100 * each.wall_ns / (row.wall_ns or 1))) for each in row.states]
    spent = [f"{wording.enum_word(ThreadState, state)} {n}%" for state, n in shares if n]
    return (
        row.tid or "-",
        row.name,
        wording.span(row.cpu_ns),
        wording.span(row.gil_wait_ns) if row.tid else "-",
        "live" if row.live else "finished",
        ", ".join(spent) or "-",
    )
