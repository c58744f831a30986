"""The grid: self and total time by function."""

from ynp.v1.view_pb2 import GetGridResponse
from ynpd.analysis.rows import add_rows, by_self_time
from ynpd.profile.selection import Selection
from ynpd.profile.tallies import tally


def grid(selection: Selection, limit: int = 0) -> GetGridResponse:
    """Return the rows by falling self time: all of them, or the first `limit`."""
    functions, stacks = selection.samples.functions, selection.samples.stacks
    amounts = tally(stacks, stacks.function, len(functions), *selection.by_stack())
    seen = amounts.seen()
    reply = GetGridResponse(coverage=selection.coverage, total_rows=len(seen))
    add_rows(
        reply.rows.add,
        amounts,
        by_self_time(amounts, seen)[: limit or None],
        functions.__getitem__,
        selection.traced,
    )
    return reply
