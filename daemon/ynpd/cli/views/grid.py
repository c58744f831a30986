"""The grid view: time by function."""

from collections.abc import Iterable, Iterator

import ynp
from ynp.v1.analysis_pb2 import GetLinesResponse
from ynp.v1.view_pb2 import GetGridResponse, GridRow
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.views.coverage import sample_lines
from ynpd.cli.views.query import Query

_COLUMNS = (
    Column("SELF%", right=True),
    Column("SELF", right=True),
    Column("TOTAL%", right=True),
    Column("TOTAL", right=True),
    Column("FUNCTION", cut="start"),
    Column("WHERE", cut="start"),
)


def fetch(source: ynp.Source, query: Query) -> GetGridResponse:
    return source.grid(limit=query.rows, **query.selectors)


def lines(grid: GetGridResponse | GetLinesResponse, noun: str = "function") -> Iterator[str]:
    if grid.rows:
        yield from function_table(grid.rows, grid.coverage.total_ns)
        if grid.total_rows > len(grid.rows):
            yield f"and {wording.count(grid.total_rows - len(grid.rows), f'more {noun}')}"
        yield ""
    yield from sample_lines(grid.coverage)


def function_table(rows: Iterable[GridRow], whole_ns: int) -> list[str]:
    return table(_COLUMNS, (_cells(row, whole_ns) for row in rows))


def _cells(row: GridRow, whole_ns: int) -> tuple[str, ...]:
    return (
        wording.percent(row.self_ns, whole_ns),
        wording.span(row.self_ns),
        wording.percent(row.total_ns, whole_ns),
        wording.span(row.total_ns),
        row.name + "*" * row.opaque,
        wording.place(row.module, row.file, row.line),
    )
