"""The paths view: how the roots hold the biggest retainers, a class's instances or one object."""

from collections.abc import Iterator

import ynp
from ynp.v1.heap_pb2 import HEAP_NODE_KIND_HOLDER, ClassRow, GetPathsResponse, HeapNode, PathRow
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.views import heap
from ynpd.cli.views.query import Query

_ROWS, _FEWEST = 20, 3
_OF_HEAP, _OF_FIRST = 0.01, 0.1  # a retainer that has either share is shown
_CONTENTS = 3
_NOTABLE = 0.02
_ROOT = HeapNode(kind=HEAP_NODE_KIND_HOLDER, name="<root>")
_COLUMNS = (Column("RETAINED", right=True), Column("HEAP%", right=True), Column("PATH"))


def fetch(source: ynp.Source, query: Query) -> GetPathsResponse:
    reply = source.paths(
        class_name=query.class_name, object=query.object, limit=query.heap_rows(_ROWS)
    )
    if not query.json and (query.limit, query.class_name, query.object) == (None, None, None):
        # Beside a leak, the standard library's classes are noise.
        first = max((row.retained_bytes for row in reply.rows), default=0)
        least = min(_OF_HEAP * reply.heap.heap_bytes, _OF_FIRST * first)
        del reply.rows[max(_FEWEST, sum(row.retained_bytes >= least for row in reply.rows)) :]
    return reply


def lines(reply: GetPathsResponse) -> Iterator[str]:
    whole = reply.heap.heap_bytes
    if reply.rows:
        yield from table(_COLUMNS, (cells for row in reply.rows for cells in _rows(row, whole)))
        yield from wording.more(reply.total_rows - len(reply.rows), "path")
    else:
        yield "There are no such paths."
    yield ""
    contents = (each for row in reply.rows for each in _contents(row))
    yield from heap.estimate_lines(reply.heap, [*map(_end, reply.rows), *contents])
    yield from heap.summary_lines(reply.heap)


def _rows(row: PathRow, whole: int) -> Iterator[tuple[str, ...]]:
    """The path, and beneath it what is at its end."""
    retained = row.retained_bytes
    yield wording.size(retained), wording.percent(retained, whole), row.path.text
    end = _end(row)
    what = f"{heap.node_name(end)} (id {end.id})"
    if row.count > 1:
        what += f" and {row.count - 1:,} more on such paths"
    contents = [
        f"{each.count:,} x {heap.class_name(each)}{'~' * each.estimated}"
        f" ({wording.size(each.shallow_bytes)})"
        for each in _contents(row)
    ]
    yield "", "", f"  {what}" + f": {', '.join(contents)}" * bool(contents)
    for other in row.also_held_by:
        yield "", "", f"  also held by {other}"


def _contents(row: PathRow) -> list[ClassRow]:
    """The classes worth naming. There are none if the objects at the end hold nothing."""
    if len(row.contents) == 1 and row.contents[0].count == row.count:
        return []
    largest = row.contents[:_CONTENTS]
    return [each for each in largest if each.shallow_bytes >= _NOTABLE * row.retained_bytes]


def _end(row: PathRow) -> HeapNode:
    return row.path.steps[-1].node if row.path.steps else _ROOT
