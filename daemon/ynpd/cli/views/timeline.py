"""The timeline view: a strip of states for each thread, with its hot stretches marked."""

from collections.abc import Iterator
from datetime import UTC, timedelta

import ynp
from ynp.v1 import common_pb2 as common
from ynp.v1.timeline_pb2 import GetTimelineResponse, TimelineRow
from ynpd.cli import terminal, wording
from ynpd.cli.tables import fitted
from ynpd.cli.views.coverage import data_lines
from ynpd.cli.views.query import Query

_SYMBOLS = {
    common.THREAD_STATE_RUNNING: "R",
    common.THREAD_STATE_NATIVE: "N",
    common.THREAD_STATE_GIL_WAIT: "g",
    common.THREAD_STATE_LOCK: "-",
    common.THREAD_STATE_IO: "~",
    common.THREAD_STATE_SLEEP: ".",
    common.THREAD_STATE_STOPPED: "x",
    common.THREAD_STATE_WAITING: "_",
}
_NAME = 16
_MARGIN = _NAME + 19  # the thread's id, name and CPU time
_HOT_FUNCTIONS = 3
_LABEL = 12  # a time on the axis, and the room after it


def fetch(source: ynp.Source, query: Query) -> GetTimelineResponse:
    room = 0 if query.json else max((terminal.width() or 80) - _MARGIN, 10)
    return source.timeline(buckets=query.limit or room, **query.selectors)


def lines(timeline: GetTimelineResponse) -> Iterator[str]:
    if timeline.rows:
        heading = _margin("TID", "THREAD", "CPU") + _axis(timeline)
        yield terminal.styled(heading, bold=True)
        several = len({(row.thread.host, row.thread.pid) for row in timeline.rows}) > 1
        process = None
        for row in timeline.rows:
            if several and (row.thread.pid, row.thread.host) != process:
                process = row.thread.pid, row.thread.host
                yield terminal.plain(f"Process {process[0]}{wording.on(process[1])}:")
            yield _strip(row)
            yield from _hot_lines(timeline, row)
        yield ""
        shown = {state for row in timeline.rows for state in row.states}
        yield "  ".join(
            f"{symbol} {wording.enum_word(common.ThreadState, state)}"
            for state, symbol in _SYMBOLS.items()
            if state in shown
        )
        step = wording.span(timeline.bucket_ns)
        yield f"Each step is {step} and shows its main state. ^ marks a fifth of a core or more."
    else:
        yield "No thread has a sample that is selected."
    yield from data_lines(timeline.coverage)


def _margin(tid: object, name: str, cpu: str) -> str:
    return f"{tid:>7} {fitted(terminal.plain(name), _NAME)} {cpu:>8}  "


def _axis(timeline: GetTimelineResponse) -> str:
    start = timeline.start_time.ToDatetime(UTC).astimezone()
    steps = range(0, max(timeline.buckets - len("|00:00:00"), 0) + 1, _LABEL)
    times = (start + timedelta(seconds=step * timeline.bucket_ns / 1e9) for step in steps)
    return "".join(f"|{time:%H:%M:%S}".ljust(_LABEL) for time in times).rstrip()


def _strip(row: TimelineRow) -> str:
    thread = row.thread
    strip = " " * row.first_bucket + "".join(_SYMBOLS.get(state, " ") for state in row.states)
    return (_margin(thread.tid or "-", thread.name, wording.span(thread.cpu_ns)) + strip).rstrip()


def _hot_lines(timeline: GetTimelineResponse, row: TimelineRow) -> Iterator[str]:
    """A line of marks for each function that was on top in hot steps; the rarer ones share one."""
    steps: dict[str, set[int]] = {}
    for bucket in row.hot_buckets:
        index = row.top_functions[bucket - row.first_bucket]
        top = timeline.functions[index] if index >= 0 else None
        name = f"in {top.function}{'*' * top.opaque}" if top else "hot"
        steps.setdefault(name, set()).add(bucket)
    ranked = sorted(steps.items(), key=lambda item: -len(item[1]))
    if rest := ranked[_HOT_FUNCTIONS:]:
        ranked[_HOT_FUNCTIONS:] = [("elsewhere", {step for _, each in rest for step in each})]
    for name, hot in ranked:
        marks = "".join("^" if step in hot else " " for step in range(max(hot) + 1))
        yield f"{'':10}{fitted(terminal.plain(name), _MARGIN - 11)} {marks}"
