"""What grew and shrank between two selections, for each second that they cover."""

import posixpath
from dataclasses import dataclass

import numpy as np

from ynp.v1.analysis_pb2 import GetDiffResponse
from ynpd.analysis.rows import naming
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Function
from ynpd.profile.selection import Selection
from ynpd.profile.tallies import Tally, tally

_Key = tuple[str, str, bool]


@dataclass(frozen=True)
class _Side:
    amounts: Tally
    elapsed_ns: int


def diff(old: Selection, new: Selection, limit: int = 0) -> GetDiffResponse:
    """Rows by the falling size of their change in self time. Both must be on one clock."""
    if old.coverage.clock != new.coverage.clock:
        raise BadRequest("The two sides are on different clocks.", "Name one clock for both.")
    for name, side in {"old": old, "new": new}.items():
        if not len(side.samples.ticks) or (side is old and not side.coverage.total_ns):
            raise BadRequest(f"The {name} side has no samples.", "Widen its range or selectors.")
    known = {_key(function): function for function in old.samples.functions + new.samples.functions}
    numbers, functions = {key: n for n, key in enumerate(known)}, list(known.values())
    dropped = {_key(f) for side in (old, new) for f in side.samples.functions if f.dropped}
    before, after = _side(old, numbers), _side(new, numbers)

    # Scaled so that the old side's whole is 100 a second.
    scale = 100 * before.elapsed_ns / old.coverage.total_ns
    self_change, total_change = (
        scale * (getattr(after.amounts, column) / after.elapsed_ns)
        - scale * (getattr(before.amounts, column) / before.elapsed_ns)
        for column in ("self_ns", "total_ns")
    )
    seen = np.union1d(before.amounts.seen(), after.amounts.seen())
    order = seen[np.lexsort((-np.abs(total_change[seen]), -np.abs(self_change[seen])))]
    reply = GetDiffResponse(
        old_coverage=old.coverage,
        new_coverage=new.coverage,
        old_elapsed_ns=before.elapsed_ns,
        new_elapsed_ns=after.elapsed_ns,
        total_rows=len(order),
        greatest_growth_percent=max(self_change.max(), total_change.max()),
    )
    for number in order[: limit or None].tolist():
        function = functions[number]
        old_calls, new_calls = (
            int(side.amounts.self_samples[number])
            if selection.traced and function.is_code
            else None
            for selection, side in ((old, before), (new, after))
        )
        reply.rows.add(
            **naming(function),
            old_calls=old_calls,
            new_calls=new_calls,
            dropped=_key(function) in dropped,
            old_self_ns=int(before.amounts.self_ns[number]),
            new_self_ns=int(after.amounts.self_ns[number]),
            old_total_ns=int(before.amounts.total_ns[number]),
            new_total_ns=int(after.amounts.total_ns[number]),
            self_change_percent=self_change[number],
            total_change_percent=total_change[number],
        )
    return reply


def _key(function: Function) -> _Key:
    """Lines shift, and folders and the script's name differ, between releases."""
    return function.module or posixpath.basename(function.file), function.name, function.opaque


def _side(selection: Selection, numbers: dict[_Key, int]) -> _Side:
    samples = selection.samples
    number_of = np.array([numbers[_key(function)] for function in samples.functions], np.int32)
    groups = number_of[samples.stacks.function]
    amounts = tally(samples.stacks, groups, len(numbers), *selection.by_stack())
    return _Side(amounts, max(samples.ticks.elapsed_ns, 1))
