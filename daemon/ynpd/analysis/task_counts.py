"""Counts the samples of suspended tasks at the rate of the threads' samples."""

from collections.abc import Iterable

import numpy as np

from ynp.v1.common_pb2 import THREAD_STATE_AWAITING
from ynpd.profile.model import Runs, Ticks
from ynpd.profile.stacks import Amounts

_SAME_RATE = 0.05  # two samplers that are asked for one rate differ by less


def common_tick_ns(of_threads: Iterable[Ticks], of_tasks: Ticks) -> float:
    """The mean time that a thread's sample stands for, or 0 if a task's stands for the same."""
    weights_ns = np.concatenate([each.weight_ns for each in of_threads])
    if not len(weights_ns) or not len(of_tasks):
        return 0.0
    tick_ns = float(weights_ns.mean())
    return 0.0 if abs(of_tasks.weight_ns.mean() - tick_ns) <= _SAME_RATE * tick_ns else tick_ns


def recounted(runs: Runs, counts: Amounts, weights_ns: Amounts, tick_ns: float) -> Amounts:
    """Give each run of a task the number of such ticks that its weight comes to."""
    rows = np.flatnonzero(runs.state == THREAD_STATE_AWAITING)
    # Rounding a running total, stack by stack, keeps each stack and their sum right.
    rows = rows[np.argsort(runs.stack[rows], kind="stable")]
    counts = counts.copy()
    counts[rows] = np.diff(np.rint(np.cumsum(weights_ns[rows]) / tick_ns), prepend=0)
    return counts
