"""The allocations view: bytes allocated and still live, by function, line or stack."""

from collections.abc import Iterator

import ynp
from ynp.v1.agent_pb2 import AllocationRow, GetAllocationsResponse
from ynp.v1.common_pb2 import RECORDING_ALLOC
from ynp.v1.view_pb2 import MEASURE_COUNT, MEASURE_LIVE_BYTES
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.views.coverage import agent_lines
from ynpd.cli.views.query import PLAIN, Query
from ynpd.cli.views.tree import branch

BY = ("function", "line", "stack", "thread", "process", "host")
SORTS = ("bytes", "count", "live")


def measure_of(sort: str) -> str:
    return "live_bytes" if sort == "live" else sort


def fetch(source: ynp.Source, query: Query) -> GetAllocationsResponse:
    selectors = query.selectors.copy()
    if query.sort:
        selectors["measure"] = measure_of(query.sort)
    if not _is_tree(query):
        return source.allocations(query.by or "function", limit=query.rows, **selectors)
    by = None if query.by == "stack" else query.by
    return source.allocations("tree", by=by, limit=query.tree_rows, **selectors)


def lines(reply: GetAllocationsResponse, query: Query = PLAIN) -> Iterator[str]:
    if reply.rows:
        yield from _table(reply, _is_tree(query))
        yield from wording.more(reply.total_rows - len(reply.rows), "row")
        yield ""
        yield from _summary(reply)
    elif reply.coverage.HasField("start_time"):
        yield "No allocations are selected."
        if reply.estimated:
            yield "Only some are recorded, so there may have been a few. alloc_each=1 records all."
    yield from agent_lines(reply.coverage, RECORDING_ALLOC)


def _is_tree(query: Query) -> bool:
    return query.by in ("stack", "thread", "process", "host")


def _table(reply: GetAllocationsResponse, is_tree: bool) -> list[str]:
    shares = {
        MEASURE_COUNT: ("COUNT%", "count"),
        MEASURE_LIVE_BYTES: ("LIVE%", "live_bytes"),
    }
    title, measure = shares.get(reply.coverage.measure, ("BYTES%", "bytes"))
    prefix = "total_" * is_tree

    def cells(row: AllocationRow) -> tuple[str, ...]:
        live = f"{prefix}live_bytes"
        place = wording.place(row.module, row.file, row.line)
        return (
            wording.percent(getattr(row, prefix + measure), getattr(reply, measure)),
            wording.size(getattr(row, f"{prefix}bytes")),
            f"{getattr(row, f'{prefix}count'):,}",
            wording.size(getattr(row, live)) if row.HasField("total_live_bytes") else "-",
            *([branch(row)] if is_tree else [f"{row.recorded:,}", wording.marked(row), place]),
        )

    amounts = [Column(each, right=True) for each in (title, "BYTES", "COUNT", "LIVE")]
    flat = Column("SEEN", right=True), Column("FUNCTION", cut="start"), Column("WHERE", cut="start")
    rest = [Column("FUNCTION", cut="end")] if is_tree else flat
    return table([*amounts, *rest], map(cells, reply.rows))


def _summary(reply: GetAllocationsResponse) -> Iterator[str]:
    whole = f"{wording.size(reply.bytes)} in {wording.count(reply.count, 'allocation')}"
    if reply.HasField("live_bytes"):
        yield f"{whole}; {wording.size(reply.live_bytes)} still live."
    else:
        yield f"{whole}. They were only counted, so what is live is not known."
    if reply.estimated:
        seen = wording.count(reply.coverage.samples, "allocation")
        yield f"These are estimates, from the {seen} seen. A row with few is rough."
    if reply.untracked_bytes:
        earlier = wording.size(reply.untracked_bytes)
        yield f"{earlier} were live when recording was last stopped, and are not counted as live."
