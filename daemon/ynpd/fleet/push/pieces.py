"""Turns an application's samples into profiles of a size that servers take."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ynp.v1.common_pb2 import CLOCK_CPU, CLOCK_WALL
from ynp.v1.view_pb2 import Selector
from ynpd.analysis.select import select
from ynpd.profile.model import SAMPLING, Profile, Samples
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts

# Pyroscope's defaults. The size is uncompressed, and is also the most that gRPC takes by default.
MAX_STACKS = 16_000
MAX_BYTES = 4 << 20


def by_clock(samples: Samples) -> Iterator[Selection]:
    """Servers tell functions apart by name alone, so each gets its module's name too."""
    functions = tuple(replace(each, name=each.full_name) for each in samples.functions)
    profile = Profile((), {SAMPLING: replace(samples, functions=functions)})
    for clock in CLOCK_CPU, CLOCK_WALL:
        yield select(profile, Selector(clock=clock))


def pieces(selection: Selection, encode: Callable[[Selection], bytes]) -> Iterator[bytes | None]:
    """Divide the stacks among as many profiles as it takes. None is a stack too large for any."""
    stacks = selection.samples.stacks
    depth = stacks.path_sums(np.ones(len(stacks), np.int64))

    def divide(chosen: Amounts) -> Iterator[bytes | None]:
        # A frame takes at least a byte, so much of what cannot fit is never encoded.
        may_fit = len(chosen) <= MAX_STACKS and depth[chosen].sum() <= MAX_BYTES
        if may_fit and len(body := encode(_only(selection, chosen))) <= MAX_BYTES:
            yield body
        elif len(chosen) == 1:
            yield None
        else:
            for half in np.array_split(chosen, 2):
                yield from divide(half)

    if len(weighty := np.flatnonzero(selection.by_stack()[1])):
        yield from divide(weighty)


def _only(selection: Selection, stacks: Amounts) -> Selection:
    runs = selection.samples.runs
    keep = np.isin(runs.stack, stacks)
    samples = replace(selection.samples, runs=runs.where(keep))
    return Selection(
        samples, selection.counts[keep], selection.weights_ns[keep], selection.coverage
    )
