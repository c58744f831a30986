"""The dominators view: each object under the one that alone keeps it alive."""

from collections.abc import Iterator

import ynp
from ynp.v1.heap_pb2 import DominatorRow, GetDominatorsResponse
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.views import heap
from ynpd.cli.views.query import ROWS, Query
from ynpd.cli.views.tree import indentation

_COLUMNS = (
    *(Column(title, right=True) for title in ("RETAINED", "HEAP%", "SHALLOW", "OBJECTS", "ID")),
    Column("OBJECT", cut="end"),
)


def fetch(source: ynp.Source, query: Query) -> GetDominatorsResponse:
    node_id = 0
    if query.object is not None:  # which may be an address
        ways = source.paths(object=query.object, limit=1).rows
        node_id = ways[0].path.steps[-1].node.id if ways and ways[0].path.steps else 0
    return source.dominators(node_id, limit=query.heap_rows(ROWS))


def lines(reply: GetDominatorsResponse) -> Iterator[str]:
    yield from table(_COLUMNS, _rows(reply))
    yield ""
    yield "Each object is under the one that alone keeps it alive. --object ID shows its branch."
    yield from heap.estimate_lines(reply.heap, (row.node for row in reply.rows))
    yield from heap.summary_lines(reply.heap)


def _rows(reply: GetDominatorsResponse) -> Iterator[tuple[str, ...]]:
    """Children that have no row are summed up after those that have."""
    whole = reply.heap.heap_bytes
    above: list[DominatorRow] = []

    def close(depth: int) -> Iterator[tuple[str, ...]]:
        while above and above[-1].depth >= depth:
            row = above.pop()
            if 0 < row.omitted_children < row.children:
                rest = f"{indentation(row.depth + 1)}and {row.omitted_children:,} more"
                yield *_share(row.omitted_bytes, whole), "", "", "", rest

    for row in reply.rows:
        yield from close(row.depth)
        above.append(row)
        node, name = row.node, heap.node_name(row.node)
        yield (
            *_share(node.retained_bytes, whole),
            wording.size(node.shallow_bytes) if node.class_name else "",
            f"{node.retained_objects:,}",
            str(node.id),
            indentation(row.depth) + (name if row.via in ("", node.name) else f"{row.via}: {name}"),
        )
    yield from close(0)


def _share(part: int, whole: int) -> tuple[str, str]:
    return wording.size(part), wording.percent(part, whole)
