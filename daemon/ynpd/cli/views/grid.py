"""The grid view: time by function."""

from collections.abc import Iterable, Iterator, Sequence

import ynp
from ynp.v1.analysis_pb2 import DiffRow, GetLinesResponse
from ynp.v1.view_pb2 import GetGridResponse, GridRow, TreeRow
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
CALL_COLUMNS = Column("CALLS", right=True), Column("AVERAGE", right=True)


def fetch(source: ynp.Source, query: Query) -> GetGridResponse:
    return source.grid(limit=query.rows, **query.selectors)


def lines(grid: GetGridResponse | GetLinesResponse, noun: str = "function") -> Iterator[str]:
    if grid.rows:
        yield from function_table(grid.rows, grid.coverage.total_ns)
        yield from wording.more(grid.total_rows - len(grid.rows), noun)
        yield ""
        yield from dropped_lines(grid.rows)
    yield from sample_lines(grid.coverage)


def function_table(rows: Sequence[GridRow], whole_ns: int) -> list[str]:
    traced = any(row.HasField("calls") for row in rows)
    columns = (*_COLUMNS[:4], *CALL_COLUMNS, *_COLUMNS[4:]) if traced else _COLUMNS
    return table(columns, (_cells(row, whole_ns, traced) for row in rows))


def call_cells(row: GridRow | TreeRow) -> tuple[str, str]:
    """A call that was under way when tracing started has time, but no count and so no average."""
    if not row.calls:
        return "-", "-"
    return f"{row.calls:,}{'+' * row.dropped}", wording.fine_span(row.total_ns // row.calls)


def dropped_lines(rows: Iterable[GridRow | TreeRow | DiffRow]) -> Iterator[str]:
    if any(row.dropped for row in rows):
        yield "[dropped]: tracing gave it up as short and hot. Its later calls are not counted, and"
        yield "their time is its callers'. tracing=full drops none."


def _cells(row: GridRow, whole_ns: int, traced: bool) -> tuple[str, ...]:
    span = wording.fine_span if traced else wording.span
    return (
        wording.percent(row.self_ns, whole_ns),
        span(row.self_ns),
        wording.percent(row.total_ns, whole_ns),
        span(row.total_ns),
        *(call_cells(row) if traced else ()),
        wording.marked(row, row.dropped),
        wording.place(row.module, row.file, row.line),
    )
