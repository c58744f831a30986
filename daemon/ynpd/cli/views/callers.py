"""The callers view: who calls a function, and whom it calls."""

from collections.abc import Iterator

import ynp
from ynp.v1.analysis_pb2 import GetCallersResponse
from ynpd.cli.views.coverage import sample_lines
from ynpd.cli.views.grid import dropped_lines, function_table
from ynpd.cli.views.query import Query


def fetch(source: ynp.Source, query: Query) -> GetCallersResponse:
    reply = source.callers(query.of, **query.selectors)
    if query.limit:
        del reply.callers[query.limit :], reply.callees[query.limit :]
    return reply


def lines(reply: GetCallersResponse) -> Iterator[str]:
    if reply.rows:
        whole_ns = reply.coverage.total_ns
        yield from function_table(reply.rows, whole_ns)
        for rows, title, otherwise in (
            (reply.callers, "Its time, by caller:", "Nothing calls it: it is a root."),
            (reply.callees, "Its callees:", "It was not seen calling any Python function."),
        ):
            yield ""
            yield from [title, *function_table(rows, whole_ns)] if rows else [otherwise]
        yield ""
        yield from dropped_lines([*reply.rows, *reply.callers, *reply.callees])
    yield from sample_lines(reply.coverage)
