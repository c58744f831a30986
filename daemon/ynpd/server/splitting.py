"""Splits a reply that can grow into messages that merge back into it."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import chain
from typing import TypeVar

from google.protobuf.message import Message

from ynp.v1 import episode_pb2, process_pb2, view_pb2

PART_BYTES = 1 << 20  # a quarter of what gRPC clients accept
_GROUP_ITEMS = 2000

Reply = TypeVar("Reply", bound=Message)
Stack = TypeVar("Stack", bound=process_pb2.ThreadStack | process_pb2.Task | episode_pb2.Episode)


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


def split_stack(head: Stack, frames: Iterable[process_pb2.StackFrame]) -> Iterator[Stack]:
    """Merging cannot rejoin one element of a list, so the later parts of a stack are marked."""
    for part in split(head, "frames", frames):
        if part is not head:
            part.tid, part.continued = head.tid, True
        yield part


def split_view(whole: Reply) -> Iterator[Reply]:
    """Split a reply that has a `coverage`, plain values and lists of messages."""
    if whole.ByteSize() <= PART_BYTES:
        yield whole
        return
    kind = type(whole)
    for field, value in whole.ListFields():
        if field.name.endswith("coverage"):
            yield from (kind(**{field.name: part}) for part in split_coverage(value))
        elif isinstance(value, Sequence):
            for start in range(0, len(value), _GROUP_ITEMS):
                yield from _split_group(kind, field.name, value[start : start + _GROUP_ITEMS])
        else:
            yield kind(**{field.name: value})


def _split_group(kind: type[Reply], field: str, items: Sequence[Message]) -> Iterable[Reply]:
    """Measuring many rows in one call is much faster than measuring each."""
    if len(items) == _GROUP_ITEMS and (part := kind(**{field: items})).ByteSize() <= PART_BYTES:
        return [part]
    return split(kind(), field, chain.from_iterable(map(_pieces, items)))


def _pieces(item: Message) -> Iterable[Message]:
    if not isinstance(item, process_pb2.ThreadStack | episode_pb2.Episode):
        return [item]
    head = copy(item)
    del head.frames[:]
    return split_stack(head, item.frames)
