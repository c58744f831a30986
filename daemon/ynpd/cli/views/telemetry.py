"""The telemetry view: the process's counters, a line for each stretch of time."""

from collections.abc import Iterable, Iterator
from datetime import UTC

import ynp
from ynp.v1.telemetry_pb2 import GetTelemetryResponse, TelemetryPoint, TelemetryValues
from ynpd.cli import terminal, wording
from ynpd.cli.views.coverage import host_lines, range_line
from ynpd.cli.views.query import Query

# The widths are fixed so that followed lines stay under their heading.
_WIDTHS = {
    "CPU%": 4,
    "PEAK": 4,
    "SYS%": 4,
    "RSS": 5,
    "THR": 4,
    "FDS": 4,
    "RD/s": 5,
    "WR/s": 5,
    "CSW/s": 5,
    "FLT/s": 5,
    "GC/s": 5,
    "GIL%": 4,
    "WAIT": 4,
}


def fetch(source: ynp.Source, query: Query) -> GetTelemetryResponse:
    return source.telemetry(limit=query.rows, **query.selectors)


def lines(reply: GetTelemetryResponse) -> Iterator[str]:
    if not reply.points:
        yield "No telemetry was recorded in that range."
        return
    yield heading()
    yield from point_lines(reply.points)
    yield ""
    yield "Each line ends at its time. PEAK (of CPU%), RSS, THR and FDS are its highest."
    yield "CSW: context switches. FLT: page faults. WAIT: threads waiting for the GIL."
    yield range_line(reply.coverage)
    yield from host_lines(reply.coverage)


def heading() -> str:
    return terminal.styled(_line("TIME", _WIDTHS), bold=True)


def point_lines(points: Iterable[TelemetryPoint]) -> Iterator[str]:
    for point in points:
        if point.after_gap:
            yield "(nothing was recorded here)"
        mean, peak = point.mean, point.peak
        collections = (f"{age}_collections_per_second" for age in ("young", "middle", "full"))
        waiters = value(mean, "gil_waiters")
        cells = (
            _percent(value(mean, "cpu_cores")),
            _percent(value(peak, "cpu_cores")),
            _percent(value(mean, "system_cores")),
            wording.brief(value(peak, "rss_bytes"), of_bytes=True),
            wording.brief(value(peak, "threads")),
            wording.brief(value(peak, "open_files")),
            wording.brief(value(mean, "read_bytes_per_second"), of_bytes=True),
            wording.brief(value(mean, "write_bytes_per_second"), of_bytes=True),
            wording.brief(value(mean, "context_switches_per_second")),
            wording.brief(value(mean, "minor_faults_per_second", "major_faults_per_second")),
            wording.brief(value(mean, *collections)),
            _percent(value(mean, "gil_holders")),
            "-" if waiters is None else f"{waiters:.1f}",
        )
        yield _line(f"{point.time.ToDatetime(UTC).astimezone():%H:%M:%S}", cells)


def value(values: TelemetryValues, *names: str) -> float | None:
    """The sum of these fields, or None if one is unknown."""
    known = {field.name: number for field, number in values.ListFields()}
    return sum(known[name] for name in names) if known.keys() >= set(names) else None


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.0f}"


def _line(time: str, cells: Iterable[str]) -> str:
    return " ".join([time.ljust(8), *map(str.rjust, cells, _WIDTHS.values())])
