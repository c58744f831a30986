"""Exports what the standard library's `pstats` reads. Untraced, samples stand in for calls."""

import marshal
from collections.abc import Iterator

import numpy as np

from ynpd.profile.selection import Selection
from ynpd.profile.stacks import NO_PARENT, Stacks
from ynpd.profile.tallies import Tally, tally, tally_calls

_MARSHAL_VERSION = 4  # which every Python 3 in use reads

_Key = tuple[str, int, str]
_Figures = tuple[int, int, float, float]


def write(selection: Selection) -> Iterator[bytes]:
    numbers: dict[_Key, int] = {}
    named = ((f.file or "~", f.line, f.counted_label) for f in selection.samples.functions)
    number_of = [numbers.setdefault(key, len(numbers)) for key in named]
    keys, given = list(numbers), selection.samples.stacks
    stacks = Stacks(given.parent, np.array(number_of, np.int32)[given.function], given.line)
    amounts = selection.by_stack()

    callers: dict[int, dict[_Key, _Figures]] = {}
    caller, callee, calls = tally_calls(stacks, *amounts)
    for call in calls.seen().tolist():
        if caller[call] != NO_PARENT:
            figures = _figures(calls, call, selection.traced)
            callers.setdefault(int(callee[call]), {})[keys[caller[call]]] = figures
    whole = tally(stacks, stacks.function, len(keys), *amounts)
    stats = {}
    for n in whole.seen().tolist():
        count, primitive, *times = _figures(whole, n, selection.traced)
        stats[keys[n]] = primitive, count, *times, callers.get(n, {})
    yield marshal.dumps(stats, _MARSHAL_VERSION)


def _figures(amounts: Tally, group: int, traced: bool) -> _Figures:
    """In the order of a caller's entry: all calls, primitive calls, self time and total time."""
    if traced:
        count, primitive = int(amounts.self_samples[group]), int(amounts.primitive_samples[group])
    else:  # a function counts once in a sample
        count = primitive = int(amounts.total_samples[group])
    return count, primitive, int(amounts.self_ns[group]) / 1e9, int(amounts.total_ns[group]) / 1e9
