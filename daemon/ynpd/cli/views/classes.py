"""The classes view: a heap's objects by class."""

from collections.abc import Iterator

import ynp
from ynp.v1.heap_pb2 import ClassRow, GetClassesResponse
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.views import heap
from ynpd.cli.views.query import Query

_COLUMNS = (
    *(Column(title, right=True) for title in ("RETAINED", "HEAP%", "SHALLOW", "COUNT")),
    Column("CLASS", cut="start"),
)


def fetch(source: ynp.Source, query: Query) -> GetClassesResponse:
    return source.classes(limit=query.rows)


def lines(reply: GetClassesResponse) -> Iterator[str]:
    yield from table(_COLUMNS, (_cells(row, reply.heap.heap_bytes) for row in reply.rows))
    yield from wording.more(reply.total_rows - len(reply.rows), "row")
    yield ""
    yield "SHALLOW is the instances themselves. RETAINED adds all that only they keep alive."
    yield from heap.estimate_lines(reply.heap, reply.rows)
    yield from heap.summary_lines(reply.heap)


def _cells(row: ClassRow, whole: int) -> tuple[str, ...]:
    return (
        wording.size(row.retained_bytes),
        wording.percent(row.retained_bytes, whole),
        wording.size(row.shallow_bytes),
        f"{row.count:,}",
        heap.class_name(row) + "~" * row.estimated,
    )
