"""Lays out the picture of `ynp top`: trends, hot functions and threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ynp.v1.common_pb2 import ThreadState
from ynp.v1.session_pb2 import Session
from ynp.v1.telemetry_pb2 import GetTelemetryResponse
from ynp.v1.timeline_pb2 import GetThreadsResponse, ThreadRow
from ynp.v1.view_pb2 import GetGridResponse
from ynpd.cli import wording
from ynpd.cli.tables import Column, table
from ynpd.cli.terminal import plain, styled
from ynpd.cli.views.grid import function_table
from ynpd.cli.views.telemetry import value

_BARS = "▁▂▃▄▅▆▇█"
_NO_STACKS = {"disable_stack_telemetry", "stack_telemetry=states"}
_THREAD_COLUMNS = (
    Column("TID", right=True),
    Column("THREAD", cut="end"),
    Column("STATE   "),  # as wide as the longest, so that the numbers stay put
    Column("CPU%", right=True),
    Column("GIL WAIT%", right=True),
    Column("GIL HELD%", right=True),
)


@dataclass(frozen=True)
class Look:
    """The daemon's replies at one moment."""

    grid: GetGridResponse
    threads: GetThreadsResponse
    telemetry: GetTelemetryResponse


def picture(session: Session, look: Look, *, by_total: bool, width: int, height: int) -> list[str]:
    """At most `height` lines. A long line is for the caller to cut."""
    cpu, rss = (
        [value(point.mean, field) for point in look.telemetry.points[-max(width - 29, 1) :]]
        for field in ("cpu_cores", "rss_bytes")
    )
    # Memory is drawn from its lowest value, or slow growth would not show.
    least = min(filter(None, rss), default=1)
    top = [
        _title(session, look),
        _trend("CPU", cpu, 0, 1, lambda cores: f"{100 * cores:.0f}%"),
        _trend("RSS", rss, least, 1.1 * least, lambda size: wording.size(round(size))),
    ]
    # Each table takes a blank line and a heading. Threads get at most half of what is left.
    spare = height - len(top) - 4
    threads = min(len(look.threads.rows), spare // 2)
    if threads > 0:
        top += ["", *_threads(look.threads, threads), ""]
    if not has_stacks(session):
        return [*top, "The daemon's options keep stacks out of its telemetry."][:height]
    return [*top, *_functions(look.grid, max(height - len(top) - 1, 0), by_total)][:height]


def has_stacks(session: Session) -> bool:
    return _NO_STACKS.isdisjoint(session.options)


def _title(session: Session, look: Look) -> str:
    coverage = look.threads.coverage
    python = wording.python(session.process.python_version, session.process.python_flavor)
    title = f"{session.app_name}, PID {session.pid}, Python {python}"
    if coverage.HasField("start_time"):
        length = coverage.end_time.ToNanoseconds() - coverage.start_time.ToNanoseconds()
        title += f": {length / 1e9:.1f} s to {wording.moment(coverage.end_time)}"
        title += f", {coverage.health.achieved_rate_hz:.0f} Hz"
    return styled(plain(title), bold=True)


def _trend(
    label: str,
    values: Sequence[float | None],
    low: float,
    high: float,
    spell: Callable[[float], str],
) -> str:
    """The latest value, and a bar for each. Bars go from `low` to `high`, or to a higher peak."""
    known = [each for each in values if each is not None]
    if not known:
        return f"{label} {'-':>8}"
    step = (max(*known, high) - low) / (len(_BARS) - 1)
    bars = "".join(" " if v is None else _BARS[round(max(v - low, 0) / step)] for v in values)
    latest = "-" if values[-1] is None else spell(values[-1])
    return f"{label} {latest:>8}  peak {spell(max(known)):>8} {bars}"


def _functions(grid: GetGridResponse, room: int, by_total: bool) -> list[str]:
    if by_total:
        rows = sorted(grid.rows, key=lambda row: -row.total_ns)
    else:
        rows = [row for row in grid.rows if row.self_ns]
    lines = function_table(rows[:room], grid.coverage.total_ns)
    if not rows:
        lines.append("Every thread is idle." if grid.coverage.idle_samples else "No stacks yet.")
    return lines


def _threads(reply: GetThreadsResponse, room: int) -> list[str]:
    # Shares are of the whole window, or a thread that lived for a moment would look busy.
    window_ns = max(row.wall_ns for row in reply.rows)
    shown = reply.rows[: room if len(reply.rows) <= room else max(room - 1, 1)]
    lines = table(_THREAD_COLUMNS, (_thread_cells(row, window_ns) for row in shown))
    if more := len(reply.rows) - len(shown):
        lines.append(f"and {wording.count(more, 'more thread')}")
    return lines[: room + 1]


def _thread_cells(row: ThreadRow, window_ns: int) -> tuple[object, ...]:
    return (
        row.tid or "-",
        row.name,
        wording.enum_word(ThreadState, row.state) if row.live else "finished",
        wording.percent(row.cpu_ns, window_ns).rjust(5),
        wording.percent(row.gil_wait_ns, window_ns) if row.tid else "-",
        wording.percent(row.gil_held_ns, window_ns) if row.tid else "-",
    )
