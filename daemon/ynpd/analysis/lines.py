"""Self and total time by line."""

from dataclasses import replace

import numpy as np

from ynp.v1.analysis_pb2 import GetLinesResponse
from ynpd.analysis.callers import matching, no_such_function
from ynpd.analysis.rows import add_rows, by_self_time
from ynpd.profile.model import Function
from ynpd.profile.selection import Selection
from ynpd.profile.tallies import tally


def lines(selection: Selection, pattern: str = "", limit: int = 0) -> GetLinesResponse:
    """The lines of every function by falling self time, or of the matching ones in order."""
    functions, stacks = selection.samples.functions, selection.samples.stacks
    examples, groups = stacks.distinct_frames()
    function, line = stacks.function[examples], stacks.line[examples]
    amounts = tally(stacks, groups.astype(np.int32), len(examples), *selection.by_stack())
    seen = amounts.seen()
    if pattern:
        matches = matching(functions, pattern)[function[seen]]
        if not matches.any():
            hottest = function[by_self_time(amounts, seen)]
            raise no_such_function(pattern, [functions[index] for index in hottest])
        seen = seen[matches]
    shown = by_self_time(amounts, seen)[: limit or None]

    def at_line(group: int) -> Function:
        return replace(functions[int(function[group])], line=int(line[group]))

    reply = GetLinesResponse(coverage=selection.coverage, total_rows=len(seen))
    add_rows(reply.rows.add, amounts, np.sort(shown) if pattern else shown, at_line)
    return reply
