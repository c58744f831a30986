"""Self and total amounts by any grouping of frames, with recursion counted once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ynpd.profile.stacks import NO_PARENT, Amounts, Indexes, Stacks, sum_by


@dataclass(frozen=True, eq=False)
class Tally:
    """By group."""

    self_samples: Amounts
    total_samples: Amounts
    self_ns: Amounts
    total_ns: Amounts
    primitive_samples: Amounts  # those of `self_samples` that are in no recursion

    def rows(self, groups: Indexes) -> Iterator[dict[str, int]]:
        columns = {name: each for name, each in vars(self).items() if name != "primitive_samples"}
        for values in zip(*(column[groups].tolist() for column in columns.values()), strict=True):
            yield dict(zip(columns, values, strict=True))

    def seen(self) -> Indexes:
        return np.flatnonzero(self.total_ns | self.total_samples).astype(np.int32)


def tally(
    stacks: Stacks, groups: Indexes, size: int, counts: Amounts, weights_ns: Amounts
) -> Tally:
    """Add up each stack's samples and weight, given the group of its innermost frame."""
    # A recursive call's time is already in that of the outermost call.
    grouped = stacks if groups is stacks.function else Stacks(stacks.parent, groups, stacks.line)

    def self_and_total(by_stack: Amounts) -> tuple[Amounts, Amounts]:
        inclusive = stacks.subtree_sums(by_stack) * grouped.outermost
        return sum_by(groups, by_stack, size), sum_by(groups, inclusive, size)

    primitive = sum_by(groups, counts * grouped.outermost, size)
    return Tally(*self_and_total(counts), *self_and_total(weights_ns), primitive)


def tally_calls(
    stacks: Stacks, counts: Amounts, weights_ns: Amounts
) -> tuple[Indexes, Indexes, Tally]:
    """Return the caller and callee of each distinct call, and the callee's amounts under it.

    The caller of a root is NO_PARENT.
    """
    caller = np.append(stacks.function, np.int32(NO_PARENT))[stacks.parent]
    calls = Stacks(stacks.parent, stacks.function, caller)
    examples, groups = calls.distinct_frames()
    amounts = tally(stacks, groups.astype(np.int32), len(examples), counts, weights_ns)
    return caller[examples], stacks.function[examples], amounts
