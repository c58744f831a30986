"""What the views of a memory snapshot share: names for objects, and the facts of the capture."""

from collections.abc import Iterable, Iterator

from ynp.v1.heap_pb2 import ClassRow, HeapDiffRow, HeapNode, HeapNodeKind, HeapSummary
from ynpd.cli import wording
from ynpd.cli.terminal import plain


def class_name(row: ClassRow | HeapDiffRow) -> str:
    return _qualified(row.module, row.name)


def node_class(node: HeapNode) -> str:
    return _qualified(node.class_module, node.class_name) + "~" * node.estimated


def node_name(node: HeapNode) -> str:
    """Such as `dict`, `shop.Order`, `module shop` or `thread MainThread`."""
    kind = wording.enum_word(HeapNodeKind, node.kind)
    if node.class_name and kind != "class":
        return f"{node_class(node)} {node.name}".rstrip()
    return node.name if kind == "holder" or node.name.startswith("<") else f"{kind} {node.name}"


def estimate_lines(heap: HeapSummary, shown: Iterable[ClassRow | HeapNode]) -> Iterator[str]:
    if any(each.estimated for each in shown):
        yield (
            "~ marks a type written in C whose size and references are estimates:"
            f" {wording.size(heap.estimated_bytes)} in all."
        )


def summary_lines(heap: HeapSummary) -> Iterator[str]:
    tries = f", in {heap.attempts} attempts" if heap.attempts > 1 else ""
    yield f"Heap: {extent(heap)}. It was paused for {wording.span(heap.pause_ns)}{tries}."
    if heap.rss_bytes:
        yield from _explained(heap)
    yield from wording.losses("Not read", heap.skipped)


def extent(heap: HeapSummary) -> str:
    return plain(
        f"{wording.size(heap.heap_bytes)} in {wording.count(heap.objects, 'object')},"
        f" of {heap.process.app_name} (PID {heap.process.pid}) at {wording.moment(heap.time)}"
    )


def _explained(heap: HeapSummary) -> Iterator[str]:
    rss = wording.size(heap.rss_bytes)
    rest = heap.rss_bytes - heap.rss_file_bytes - heap.heap_bytes
    if rest < 0:
        yield f"The RSS is {rss}, of which {wording.size(heap.rss_file_bytes)} is mapped files."
        yield "The objects take more than the rest: some are swapped out or were never written to."
        return
    yield f"That explains {100 * heap.heap_bytes / heap.rss_bytes:.0f}% of the RSS of {rss}."
    yield (
        f"{wording.size(heap.rss_file_bytes)} is mapped files, and {wording.size(rest)} is native"
        " memory or free space in the allocators."
    )


def _qualified(module: str, name: str) -> str:
    return name if module in ("", "builtins") else f"{module}.{name}"
