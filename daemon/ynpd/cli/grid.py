"""Shows the grid view: time by function, and what it is based on."""

from collections.abc import Iterator

from ynp.v1.common_pb2 import Clock, Recording
from ynp.v1.view_pb2 import Coverage, GetGridResponse, GridRow
from ynpd.cli import wording
from ynpd.cli.tables import Column, table

_COLUMNS = (
    Column("SELF%", right=True),
    Column("SELF", right=True),
    Column("TOTAL%", right=True),
    Column("TOTAL", right=True),
    Column("FUNCTION", cut="start"),
    Column("WHERE", cut="start"),
)


def grid_lines(grid: GetGridResponse, no_idle: bool) -> Iterator[str]:
    if grid.rows:
        yield from table(_COLUMNS, (_cells(row, grid.coverage.total_ns or 1) for row in grid.rows))
        if grid.total_rows > len(grid.rows):
            yield f"and {wording.count(grid.total_rows - len(grid.rows), 'more function')}"
        yield ""
    yield from _coverage_lines(grid.coverage, no_idle)


def _cells(row: GridRow, whole_ns: int) -> tuple[str, ...]:
    return (
        f"{100 * row.self_ns / whole_ns:.1f}",
        wording.span(row.self_ns),
        f"{100 * row.total_ns / whole_ns:.1f}",
        wording.span(row.total_ns),
        row.name,
        f"{_short_path(row)}:{row.line}" if row.file else "",
    )


def _short_path(row: GridRow) -> str:
    """The file's path from its top package down."""
    depth = 1 + row.module.count(".") + row.file.endswith("/__init__.py")
    return "/".join(row.file.split("/")[-depth:])


def _coverage_lines(coverage: Coverage, no_idle: bool) -> Iterator[str]:
    if coverage.samples:
        clock = wording.enum_word(Clock, coverage.clock)
        yield (
            f"{wording.count(coverage.samples, 'sample')}: {wording.span(coverage.total_ns)}"
            f" on the {clock} clock, summed over threads."
        )
    elif coverage.idle_samples:
        yield "Every sample is an idle wait."
    else:
        yield "No samples are selected."
    if no_idle and coverage.idle_samples:
        yield f"Idle waits are left out: {wording.count(coverage.idle_samples, 'sample')}."
    if coverage.HasField("start_time"):
        data = wording.enum_word(Recording, coverage.data)
        yield f"Data: {data}, {wording.period(coverage.start_time, coverage.end_time)}."
    yield from wording.health(coverage.health)
