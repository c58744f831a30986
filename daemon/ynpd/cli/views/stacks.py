"""The stacks view: every thread's recorded stack at one moment."""

from collections.abc import Iterator

import ynp
from ynp.v1.timeline_pb2 import GetStacksResponse
from ynpd.cli.stacks import thread_lines
from ynpd.cli.views.coverage import range_line
from ynpd.cli.views.query import Query


def fetch(source: ynp.Source, query: Query) -> GetStacksResponse:
    reply = source.stacks(query.at, **query.selectors)
    if query.limit:
        del reply.threads[query.limit :]
    return reply


def lines(reply: GetStacksResponse) -> Iterator[str]:
    several = len({(thread.host, thread.pid) for thread in reply.threads}) > 1
    for thread in reply.threads:
        yield from (*thread_lines(thread, with_pid=several), "")
    if reply.threads:
        yield range_line(reply.coverage)
    else:
        yield "No selected thread has a sample at that moment."
        yield "`--view timeline` shows what was recorded when."
