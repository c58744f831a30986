"""The difference between two heaps, by retainer and by class."""

from collections.abc import Iterator, Sequence

from ynp.v1.heap_pb2 import GetHeapDiffResponse, HeapDiffRow
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.views import heap

ROWS = 15

_NUMBERS = tuple(Column(title, right=True) for title in ("CHANGE", "OLD", "NEW", "OBJECTS"))


def percent(reply: GetHeapDiffResponse) -> float:
    old, new = reply.old_heap.heap_bytes, reply.new_heap.heap_bytes
    return 100 * (new - old) / max(old, 1)


def lines(reply: GetHeapDiffResponse) -> Iterator[str]:
    old, new = reply.old_heap, reply.new_heap
    yield from _table("RETAINER", reply.retainers, reply.total_retainers)
    yield from _table("CLASS", reply.classes, reply.total_classes)
    yield f"Old: {heap.extent(old)}."
    yield from wording.losses("Not read", old.skipped)
    yield f"New: {heap.extent(new)}."
    yield from wording.losses("Not read", new.skipped)
    yield (
        f"Change: {_signed(new.heap_bytes - old.heap_bytes)} ({percent(reply):+z.1f}%) of objects,"
        f" and {_signed(new.rss_bytes - old.rss_bytes)} of RSS."
    )


def _table(title: str, rows: Sequence[HeapDiffRow], total: int) -> Iterator[str]:
    changed = [
        (
            _signed(row.new_bytes - row.old_bytes),
            wording.size(row.old_bytes),
            wording.size(row.new_bytes),
            f"{row.new_count - row.old_count:+,}",
            heap.class_name(row),
        )
        for row in rows
        if (row.old_bytes, row.old_count) != (row.new_bytes, row.new_count)
    ]
    if changed:
        yield from table((*_NUMBERS, Column(title)), changed)
        yield from wording.more(total - len(rows), "row")
    else:
        yield f"No {title.lower()} has changed."
    yield ""


def _signed(change: int) -> str:
    return f"{'-' if change < 0 else '+'}{wording.size(abs(change))}"
