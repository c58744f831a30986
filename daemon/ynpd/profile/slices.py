"""What the agent counted in one stretch of time, and how stretches are joined to save room."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ynpd.profile.numbering import Numbering
from ynpd.profile.stacks import Amounts, Indexes

_OVERHEAD_BYTES = 600


@dataclass(frozen=True, slots=True, eq=False)
class Slice:
    """Rows of increases, which become the runs of one tick."""

    start_ns: int
    end_ns: int
    thread: Indexes
    stack: Indexes
    amounts: Amounts  # a column for each of the runs' own

    @property
    def size_bytes(self) -> int:
        return _OVERHEAD_BYTES + self.thread.nbytes + self.stack.nbytes + self.amounts.nbytes


def summed(slices: Sequence[Slice], numbering: Numbering) -> Slice:
    """One slice with the same totals, and one row for each thread and stack."""
    thread = numbering.still_apart(np.concatenate([each.thread for each in slices]))
    stack = np.concatenate([each.stack for each in slices])
    keys, group = np.unique(thread.astype(np.int64) << 32 | stack, return_inverse=True)
    amounts = np.zeros((len(keys), slices[0].amounts.shape[1]), np.int64)
    np.add.at(amounts, group, np.concatenate([each.amounts for each in slices]))
    thread, stack = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    return Slice(slices[0].start_ns, slices[-1].end_ns, thread, stack, amounts)


def coarsened(
    slices: Sequence[Slice], numbering: Numbering, grain_ns: int, until_ns: int, apart_ns: int
) -> Iterator[Slice]:
    """Join neighbours up to `until_ns` within steps of `grain_ns`; never across `apart_ns`."""
    group: list[Slice] = []
    for each in slices:
        if group and not (
            each.start_ns == group[-1].end_ns != apart_ns
            and each.end_ns <= until_ns
            and each.end_ns - group[0].start_ns <= grain_ns
        ):
            yield summed(group, numbering) if group[1:] else group[0]
            group = []
        group.append(each)
    if group:
        yield summed(group, numbering) if group[1:] else group[0]
