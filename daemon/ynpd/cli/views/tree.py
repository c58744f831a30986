"""The tree view: time, with estimated CPU or traced calls, by chain of calls."""

from collections.abc import Iterator

import ynp
from ynp.v1.agent_pb2 import AllocationRow, ExceptionTreeRow
from ynp.v1.common_pb2 import RECORDING_TRACING
from ynp.v1.view_pb2 import GetTreeResponse, TreeRow
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.views.coverage import sample_lines
from ynpd.cli.views.grid import CALL_COLUMNS, call_cells, dropped_lines
from ynpd.cli.views.query import Query

BY = ("thread", "process", "host")

_TIMES = tuple(Column(title, right=True) for title in ("TOTAL%", "TOTAL", "SELF"))
_FUNCTION = Column("FUNCTION", cut="end")
# Indentation starts over at each multiple of this depth, so that deep calls stay on the screen.
_LEVELS = 16


def fetch(source: ynp.Source, query: Query) -> GetTreeResponse:
    return source.tree(by=query.by, limit=query.tree_rows, **query.selectors)


def lines(tree: GetTreeResponse) -> Iterator[str]:
    if tree.rows:
        traced = tree.coverage.data == RECORDING_TRACING
        columns = (*_TIMES, *(CALL_COLUMNS if traced else [Column("CPU", right=True)]), _FUNCTION)
        yield from table(
            columns, (_cells(row, tree.coverage.total_ns, traced) for row in tree.rows)
        )
        yield from wording.more(tree.total_rows - len(tree.rows), "row")
        yield ""
        if any(row.depth >= _LEVELS for row in tree.rows):
            yield "[+N]: N levels deeper than it is indented. --exclude collapses libraries' calls."
        if not traced:
            yield "CPU includes callees, and is estimated from samples."
        yield from dropped_lines(tree.rows)
    yield from sample_lines(tree.coverage)


def branch(row: TreeRow | AllocationRow | ExceptionTreeRow, dropped: bool = False) -> str:
    """The row's function and place, indented by its depth."""
    place = wording.place(row.module, row.file, row.line)
    return indentation(row.depth) + wording.marked(row, dropped) + f" ({place})" * bool(place)


def indentation(depth: int) -> str:
    indent = depth % _LEVELS
    return f"[+{depth - indent}] " * (depth >= _LEVELS) + " " * indent


def _cells(row: TreeRow, whole_ns: int, traced: bool) -> tuple[str, ...]:
    span = wording.fine_span if traced else wording.span
    return (
        wording.percent(row.total_ns, whole_ns),
        span(row.total_ns),
        span(row.self_ns),
        *(call_cells(row) if traced else [span(row.total_cpu_ns)]),
        branch(row, row.dropped),
    )
