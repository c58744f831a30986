"""Exports what the standard library's `pstats` reads. Samples stand in for calls."""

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
    number_of = [
        numbers.setdefault((function.file or "~", function.line, function.label), len(numbers))
        for function in selection.samples.functions
    ]
    keys, given = list(numbers), selection.samples.stacks
    stacks = Stacks(given.parent, np.array(number_of, np.int32)[given.function], given.line)
    amounts = selection.by_stack()

    callers: dict[int, dict[_Key, _Figures]] = {}
    caller, callee, calls = tally_calls(stacks, *amounts)
    for call in calls.seen().tolist():
        if caller[call] != NO_PARENT:
            callers.setdefault(int(callee[call]), {})[keys[caller[call]]] = _figures(calls, call)
    whole = tally(stacks, stacks.function, len(keys), *amounts)
    stats = {keys[n]: (*_figures(whole, n), callers.get(n, {})) for n in whole.seen().tolist()}
    yield marshal.dumps(stats, _MARSHAL_VERSION)


def _figures(amounts: Tally, group: int) -> _Figures:
    """A function counts once in a sample, so its primitive calls and all its calls are equal."""
    count = int(amounts.total_samples[group])
    return count, count, int(amounts.self_ns[group]) / 1e9, int(amounts.total_ns[group]) / 1e9
