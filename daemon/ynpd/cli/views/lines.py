"""The lines view: time by line."""

from collections.abc import Iterator

import ynp
from ynp.v1.analysis_pb2 import GetLinesResponse
from ynpd.cli.views import grid
from ynpd.cli.views.query import Query


def fetch(source: ynp.Source, query: Query) -> GetLinesResponse:
    return source.lines(query.of, limit=query.rows, **query.selectors)


def lines(reply: GetLinesResponse) -> Iterator[str]:
    return grid.lines(reply, "line")
