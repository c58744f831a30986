"""Exports collapsed stacks, the text that flame graph tools read."""

from collections.abc import Iterator

import numpy as np

from ynp.v1 import common_pb2
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Stacks, frames_outward, sum_by

# The format has no escapes. These are its separator and all that `str.splitlines` breaks at.
_SAFE = str.maketrans({";": ","} | dict.fromkeys("\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029", " "))


def write(selection: Selection) -> Iterator[bytes]:
    """Yield a line for each stack, ending in its samples.

    On the CPU clock and for tracing it ends in microseconds, and for allocations and exceptions in
    their weight.
    """
    # Functions that print alike must share their lines.
    labels: dict[str, int] = {}
    label_of = [
        labels.setdefault(f"{function.label} ({function.file}".translate(_SAFE), len(labels))
        for function in selection.samples.functions
    ]
    given = selection.samples.stacks
    labelled = Stacks(given.parent, np.array(label_of, np.int32)[given.function], given.line)
    stacks, moved = labelled.interned()

    counts, weights_ns = selection.by_stack()
    if selection.unit != "nanoseconds":
        values = sum_by(moved, weights_ns, len(stacks))
    elif selection.traced or selection.coverage.clock == common_pb2.CLOCK_CPU:
        # Rounding the running total keeps the sum of many small stacks right.
        running_us = (np.cumsum(sum_by(moved, weights_ns, len(stacks))) + 500) // 1000
        values = np.diff(running_us, prepend=0)
    else:
        values = sum_by(moved, counts, len(stacks))

    texts = list(labels)
    parent, label, line = stacks.parent.tolist(), stacks.function.tolist(), stacks.line.tolist()
    for stack in np.flatnonzero(values).tolist():
        frames = [f"{texts[label[i]]}:{line[i]})" for i in frames_outward(parent, stack)]
        yield f"{';'.join(reversed(frames))} {values[stack]}\n".encode()
