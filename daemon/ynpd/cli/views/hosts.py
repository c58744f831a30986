"""The hosts view: each host's share of the time, and its hottest function."""

from collections.abc import Iterator

import ynp
from ynp.v1.host_pb2 import GetHostsResponse, HostRow
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.views.coverage import sample_lines
from ynpd.cli.views.query import Query

_COLUMNS = (
    Column("HOST"),
    *(Column(title, right=True) for title in ("PROCESSES", "TOTAL%", "TOTAL", "CPU", "HZ", "TOP%")),
    Column("TOP FUNCTION", cut="start"),
)


def fetch(source: ynp.Source, query: Query) -> GetHostsResponse:
    reply = source.hosts(**query.selectors)
    if query.limit:
        del reply.rows[query.limit :]
    return reply


def lines(reply: GetHostsResponse) -> Iterator[str]:
    yield from table(_COLUMNS, (_cells(row, reply.coverage.total_ns) for row in reply.rows))
    yield ""
    yield "TOP% is that function's self time, in percent of the host's total."
    yield from sample_lines(reply.coverage, most_hosts=len(reply.coverage.failed_hosts))


def _cells(row: HostRow, whole_ns: int) -> tuple[object, ...]:
    if not row.processes:
        return row.name, *["-"] * (len(_COLUMNS) - 1)
    return (
        row.name,
        row.processes,
        wording.percent(row.total_ns, whole_ns),
        wording.span(row.total_ns),
        wording.span(row.cpu_ns) if row.HasField("cpu_ns") else "-",
        f"{row.health.achieved_rate_hz:,.1f}" if row.health.ticks else "-",
        wording.percent(row.top_self_ns, row.total_ns),
        row.top_function or "-",
    )
