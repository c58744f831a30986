"""Lays out rows in columns, one line a row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from ynpd.cli import terminal

_GAP = "  "
_NARROWEST = 12


@dataclass(frozen=True)
class Column:
    title: str
    right: bool = False
    # Which end gives way on a narrow terminal. Ids and numbers name none, and are never cut.
    cut: Literal["start", "end"] | None = None


def table(columns: Sequence[Column], rows: Iterable[Sequence[object]]) -> list[str]:
    """The heading and the rows. Nothing is cut unless the output is a terminal."""
    from rich.cells import cell_len

    cells = [[column.title for column in columns]]
    cells += [[terminal.plain(str(value)) for value in row] for row in rows]
    widths = _fit(columns, [max(map(cell_len, texts)) for texts in zip(*cells, strict=True)])

    def cell(text: str, column: Column, width: int) -> str:
        spare = width - cell_len(text)
        if spare >= 0:
            return " " * spare + text if column.right else text + " " * spare
        return fitted(text[::-1], width)[::-1] if column.cut == "start" else fitted(text, width)

    heading, *lines = (_GAP.join(map(cell, row, columns, widths)).rstrip() for row in cells)
    return [terminal.styled(heading, bold=True), *lines]


def fitted(text: str, width: int) -> str:
    """Padded or cut to this many columns."""
    from rich.cells import cell_len, set_cell_size

    if cell_len(text) <= width:
        return set_cell_size(text, width)
    return set_cell_size(text, width - 1) + "…"


def _fit(columns: Sequence[Column], widths: list[int]) -> list[int]:
    """Narrow the widest columns that may be cut until the table fits."""
    room = terminal.width()
    flexible = [index for index, column in enumerate(columns) if column.cut]
    if room is None or not flexible:
        return widths
    for index in flexible:
        widths[index] = min(widths[index], room)
    for _ in range(sum(widths) + len(_GAP) * (len(widths) - 1) - room):
        widest = max(flexible, key=widths.__getitem__)
        widths[widest] -= widths[widest] > _NARROWEST
    return widths
