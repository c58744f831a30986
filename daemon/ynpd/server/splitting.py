"""Splits a reply that can grow into messages that merge back into it."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from google.protobuf.message import Message

from ynp.v1 import process_pb2, view_pb2

PART_BYTES = 1 << 20  # a quarter of what gRPC clients accept

Reply = TypeVar("Reply", bound=Message)


def split(head: Reply, field: str, items: Iterable[Message]) -> Iterator[Reply]:
    """Yield `head` and as many more messages as it takes to carry the items in a repeated field."""
    part, size = head, head.ByteSize()
    for item in items:
        length = item.ByteSize() + 5  # with its tag and length
        if size and size + length > PART_BYTES:
            yield part
            part, size = type(head)(), 0
        getattr(part, field).append(item)
        size += length
    yield part


def split_coverage(coverage: view_pb2.Coverage) -> Iterator[view_pb2.Coverage]:
    """Later parts have only more of the processes."""
    head = view_pb2.Coverage()
    head.CopyFrom(coverage)
    del head.processes[:]
    return split(head, "processes", coverage.processes)


def split_stack(
    head: process_pb2.ThreadStack, frames: Iterable[process_pb2.StackFrame]
) -> Iterator[process_pb2.ThreadStack]:
    """Merging cannot rejoin one element of a list, so the later parts of a stack are marked."""
    for part in split(head, "frames", frames):
        if part is not head:
            part.tid, part.continued = head.tid, True
        yield part
