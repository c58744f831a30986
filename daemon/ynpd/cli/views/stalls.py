"""The stalls view: each time that one callback held an event loop."""

from collections.abc import Iterator

import ynp
from ynp.v1.timeline_pb2 import GetStallsResponse
from ynpd.cli import wording
from ynpd.cli.views.coverage import host_lines, range_line
from ynpd.cli.views.episodes import episode_lines, omission_lines
from ynpd.cli.views.query import Query


def fetch(source: ynp.Source, query: Query) -> GetStallsResponse:
    reply = source.stalls(**query.selectors)
    if query.limit and query.json:  # the text's summary is of them all
        del reply.rows[: -query.limit]
    return reply


def lines(reply: GetStallsResponse, query: Query) -> Iterator[str]:
    if reply.rows:
        latest = reply.rows[-(query.limit or 0) :]
        yield from episode_lines(latest, len(reply.coverage.processes) > 1, query)
        yield from wording.more(len(reply.rows) - len(latest), "stall")
        yield f"{summary(reply)}."
        yield "A length runs from the first sample of a stall to its last, so is a lower bound."
        yield from omission_lines(latest, query)
    else:
        yield "No callback was seen to hold an asyncio event loop for stall_after (200 ms by"
        yield "default)."
    yield range_line(reply.coverage)
    yield from host_lines(reply.coverage)


def summary(reply: GetStallsResponse) -> str:
    longest = wording.span(max(row.duration_ns for row in reply.rows))
    return f"{wording.count(len(reply.rows), 'stall')} of an event loop, the longest {longest}"
