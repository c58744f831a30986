"""The tree view: time and estimated CPU by chain of calls."""

from collections.abc import Iterator

import ynp
from ynp.v1.view_pb2 import GetTreeResponse, TreeRow
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.views.coverage import sample_lines
from ynpd.cli.views.query import Query

_COLUMNS = (
    Column("TOTAL%", right=True),
    Column("TOTAL", right=True),
    Column("SELF", right=True),
    Column("CPU", right=True),
    Column("FUNCTION", cut="end"),
)
# Indentation starts over at each multiple of this depth, so that deep calls stay on the screen.
_LEVELS = 16


def fetch(source: ynp.Source, query: Query) -> GetTreeResponse:
    # A row is one call, and a web framework's way to a handler alone can take 30.
    rows = 2 * query.rows if query.limit is None else query.limit
    return source.tree(by=query.by, limit=rows, **query.selectors)


def lines(tree: GetTreeResponse) -> Iterator[str]:
    if tree.rows:
        yield from table(_COLUMNS, (_cells(row, tree.coverage.total_ns) for row in tree.rows))
        if tree.total_rows > len(tree.rows):
            yield f"and {wording.count(tree.total_rows - len(tree.rows), 'more row')}"
        yield ""
        yield "CPU includes callees, and is estimated from samples."
    yield from sample_lines(tree.coverage)


def _cells(row: TreeRow, whole_ns: int) -> tuple[str, ...]:
    indent = row.depth % _LEVELS
    skipped = f"[+{row.depth - indent}] " if row.depth >= _LEVELS else ""
    place = wording.place(row.module, row.file, row.line)
    return (
        wording.percent(row.total_ns, whole_ns),
        wording.span(row.total_ns),
        wording.span(row.self_ns),
        wording.span(row.total_cpu_ns),
        f"{skipped}{' ' * indent}{row.name}{'*' * row.opaque}" + (f" ({place})" if place else ""),
    )
