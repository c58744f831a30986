"""Fills a reply with many rows by parsing them, since assigning each field is far slower."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray

from ynpd.profile.stacks import Amounts, Indexes

_VARINT, _SIZED = 0, 2
_BATCH_ROWS = 1 << 13


def extend_rows(
    reply: Message,
    models: Mapping[int, Message],
    model_of_row: Indexes,
    columns: Mapping[str, Indexes | Amounts],
) -> None:
    """Add copies of the models to `rows`, with the integer fields that the columns name."""
    if not len(model_of_row):
        return
    rows = reply.DESCRIPTOR.fields_by_name["rows"]
    assert rows.message_type
    fields = rows.message_type.fields_by_name
    tails = np.hstack([_field(fields[name], column) for name, column in columns.items()])
    width = tails.shape[1]

    bodies = [model.SerializeToString() for model in models.values()]
    sizes = np.array([len(body) + width for body in bodies])
    starts = _each_row(_tagged(rows.number, _SIZED, sizes))
    heads = dict(zip(models, map(bytes.__add__, starts, bodies), strict=True))
    for first in range(0, len(tails), _BATCH_ROWS):
        batch = slice(first, first + _BATCH_ROWS)
        own_heads = map(heads.__getitem__, model_of_row[batch].tolist())
        pairs = zip(own_heads, _each_row(tails[batch]), strict=True)
        reply.MergeFromString(b"".join(chain.from_iterable(pairs)))


def _field(field: Any, column: Indexes | Amounts) -> NDArray[np.uint8]:
    values = column.astype(np.int64)
    if field.type in (field.TYPE_SINT32, field.TYPE_SINT64):
        values = values << 1 ^ values >> 63
    return _tagged(field.number, _VARINT, values)


def _tagged(number: int, wire_type: int, values: Amounts) -> NDArray[np.uint8]:
    tag = _varints(np.array([number << 3 | wire_type]))
    return np.hstack((np.repeat(tag, len(values), axis=0), _varints(values)))


def _varints(values: Amounts) -> NDArray[np.uint8]:
    """All as long as the longest: a parser accepts a varint whose high groups are zero."""
    bits = values.astype(np.uint64)
    shifts = range(0, max(int(bits.max()).bit_length(), 1), 7)
    groups = np.stack([(bits >> np.uint64(shift)).astype(np.uint8) for shift in shifts], axis=1)
    groups[:, :-1] |= 128
    groups[:, -1] &= 127
    return groups


def _each_row(table: NDArray[np.uint8]) -> list[bytes]:
    found: list[bytes] = table.view(f"V{table.shape[1]}").ravel().tolist()
    return found
