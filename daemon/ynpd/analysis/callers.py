"""Who calls a function, and whom it calls."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from ynp.v1.analysis_pb2 import GetCallersResponse
from ynpd.analysis.matching import names_qualified
from ynpd.analysis.rows import add_rows, by_self_time
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Function
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import NO_PARENT, Mask, Stacks
from ynpd.profile.tallies import tally, tally_calls

_LONGEST_SHOWN = 200
_SUGGESTIONS = 3


def callers(selection: Selection, pattern: str) -> GetCallersResponse:
    """Functions that the pattern matches count as one. With no pattern, take the hottest."""
    functions, stacks = selection.samples.functions, selection.samples.stacks
    amounts = selection.by_stack()
    reply = GetCallersResponse(coverage=selection.coverage)
    own = tally(stacks, stacks.function, len(functions), *amounts)
    seen = by_self_time(own, own.seen())
    chosen = seen[matching(functions, pattern)[seen]] if pattern else seen[:1]
    if not len(chosen):
        if pattern:
            raise no_such_function(pattern, [functions[index] for index in seen])
        return reply
    add_rows(reply.rows.add, own, chosen, functions.__getitem__, selection.traced)

    group = np.arange(len(functions), dtype=np.int32)
    group[chosen] = focus = chosen[0]
    as_one = Stacks(stacks.parent, group[stacks.function], stacks.line)
    caller, callee, calls = tally_calls(as_one, *amounts)
    made = calls.seen()
    made = made[np.argsort(-calls.total_ns[made], kind="stable")]
    into = made[(callee[made] == focus) & (caller[made] != NO_PARENT)]
    add_rows(reply.callers.add, calls, into, lambda call: functions[caller[call]], selection.traced)
    out_of = made[caller[made] == focus]
    add_rows(
        reply.callees.add, calls, out_of, lambda call: functions[callee[call]], selection.traced
    )
    return reply


def matching(functions: Sequence[Function], pattern: str) -> Mask:
    """The pattern is a glob over NAME or MODULE.NAME."""
    return np.array([names_qualified([pattern], f.module, f.name) for f in functions], np.bool_)


def no_such_function(pattern: str, seen: Sequence[Function]) -> BadRequest:
    """Suggests the first methods of that name in `seen`, or else the names most like it."""
    wanted = pattern[:_LONGEST_SHOWN]
    names = list(dict.fromkeys(function.name for function in seen))
    methods = [name for name in names if name.lower().endswith(f".{wanted.lower()}")]
    nearest = methods[:_SUGGESTIONS] or get_close_matches(wanted, names, _SUGGESTIONS, cutoff=0.8)
    return BadRequest(
        f"No function in the selection matches {wanted!r}.",
        f"Did you mean {' or '.join(repr(name[:_LONGEST_SHOWN]) for name in nearest)}?"
        if nearest
        else "Give a name that the grid shows, or a glob such as '*.save'.",
    )
