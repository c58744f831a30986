"""Turns a code object's line table into the line of each instruction."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterator

from ynp_attach.cpython.layout import LineFormat

# Each is the offset at which a span of bytecode ends, and its line. A span may be empty.
_Spans = Iterator[tuple[int, int]]

_NO_LINE = 0
_MAX_LINE = 2**31 - 1


class LineTable:
    """The lines of one code object. Any bytes are accepted, since the target may lie."""

    __slots__ = ("_ends", "_first_line", "_lines")

    def __init__(self, format: LineFormat, table: bytes, first_line: int) -> None:
        self._first_line = first_line
        self._ends: list[int] = []
        self._lines: list[int] = []
        for end, line in _DECODERS[format](table, first_line):
            if self._lines and self._lines[-1] == line:
                self._ends[-1] = end
            else:
                self._ends.append(end)
                self._lines.append(line)

    def line(self, offset: int) -> int:
        """Return the line of the instruction `offset` bytes into the bytecode, or 0 if none."""
        if offset < 0:
            line = self._first_line
        else:
            span = bisect_right(self._ends, offset)
            line = self._lines[span] if span < len(self._lines) else _NO_LINE
        return line if 0 < line <= _MAX_LINE else _NO_LINE


def _pairs(table: bytes) -> Iterator[tuple[int, int]]:
    return struct.iter_unpack("Bb", table[: len(table) & ~1])


def _lnotab(table: bytes, line: int) -> _Spans:
    end = 0
    for size, step in _pairs(table):
        end += size
        yield end, line
        line += step
    # The format does not say where the bytecode ends, so the last line runs on.
    yield 2**32, line


def _linetable(table: bytes, line: int) -> _Spans:
    end = 0
    for size, step in _pairs(table):
        end += size
        if step == -128:
            yield end, _NO_LINE
        else:
            line += step
            yield end, line


# An entry of a location table starts with 1kkkknnn: its kind, and its instructions less one.
# No other byte has the top bit. Kinds up to 10 stay on the line, so runs of them are only summed.
_NEXT_LINE, _LINE_AFTER_NEXT, _NO_LOCATION = 11, 12, 15
_MAY_CHANGE_LINE = re.compile(rb"[\xd8-\xff][\x00-\xd7]*")
_BYTECODE_SIZE = bytes(2 * (byte % 8 + 1) if byte & 0x80 else 0 for byte in range(256))


def _locations(table: bytes, line: int) -> _Spans:
    runs = _MAY_CHANGE_LINE.findall(table)
    end = sum(table[: len(table) - sum(map(len, runs))].translate(_BYTECODE_SIZE))
    yield end, line
    for run in runs:
        kind = run[0] >> 3 & 15
        if kind == _NEXT_LINE:
            line += 1
        elif kind == _LINE_AFTER_NEXT:
            line += 2
        elif kind == _NO_LOCATION:
            yield end + _BYTECODE_SIZE[run[0]], _NO_LINE
        else:
            line += _signed_varint(run[1:7])
        end += sum(run.translate(_BYTECODE_SIZE))
        yield end, line


def _signed_varint(data: bytes) -> int:
    value = shift = 0
    for byte in data:
        value |= (byte & 63) << shift
        if not byte & 64:
            break
        shift += 6
    return -(value >> 1) if value & 1 else value >> 1


_DECODERS = {
    LineFormat.LNOTAB: _lnotab,
    LineFormat.LINETABLE: _linetable,
    LineFormat.LOCATIONS: _locations,
}
