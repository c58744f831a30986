"""Lets two recordings of the same processes fill each other's gaps, so no time counts twice."""

from dataclasses import replace

import numpy as np

from ynpd.profile.cutting import cut, tick_processes
from ynpd.profile.model import Samples, Ticks
from ynpd.profile.stacks import Amounts

_SLIVER = 50  # a tick with less than this fraction left is covered but for the clocks' rounding


def outside(samples: Samples, others: Samples) -> Samples:
    """Keep the time that `others` does not cover, process by process, with its share of CPU."""
    ticks, runs = samples.ticks, samples.runs
    if not len(ticks) or not len(others.ticks):
        return samples
    ours = _by_process(samples)
    covered = np.zeros(len(ticks), np.int64)
    ends_covered = np.zeros(len(ticks), np.bool_)
    for process, rival in _by_process(others).items():
        if (mine := ours.get(process)) is None:
            continue
        rival = rival[np.argsort(others.ticks.time_ns[rival], kind="stable")]
        cover = Ticks(others.ticks.time_ns[rival], others.ticks.weight_ns[rival])
        end = ticks.time_ns[mine]
        until_end = _covered_until(cover, end)
        covered[mine] = until_end - _covered_until(cover, end - ticks.weight_ns[mine])
        ends_covered[mine] = until_end > _covered_until(cover, end - 1)
    if not covered.any():
        return samples

    left_ns = np.clip(ticks.weight_ns - covered, 0, ticks.weight_ns)
    keep = left_ns * _SLIVER >= ticks.weight_ns
    left_ns *= keep
    dated = replace(runs, count=np.maximum(runs.count, 1))
    gone_ns = dated.sums(ticks.weight_ns - left_ns)
    touched = np.flatnonzero(gone_ns)
    share = gone_ns[touched] / dated.take(touched).sums(ticks.weight_ns)
    cpu_ns = runs.cpu_ns.copy()
    cpu_ns[touched] -= np.rint(cpu_ns[touched] * share).astype(np.int64)
    trimmed = replace(
        samples,
        ticks=Ticks(ticks.time_ns - covered * ends_covered, left_ns),
        runs=replace(runs, cpu_ns=cpu_ns),
    )
    return cut(trimmed, keep)


def _by_process(samples: Samples) -> dict[int, Amounts]:
    """The ticks of each process, in one pass: there may be thousands."""
    owners = tick_processes(samples)
    order = np.argsort(owners, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(owners[order])) + 1)
    return {int(owners[group[0]]): group for group in groups}


def _covered_until(cover: Ticks, times_ns: Amounts) -> Amounts:
    """How much time the sorted ticks stand for before each of the times."""
    index = np.minimum(np.searchsorted(cover.time_ns, times_ns), len(cover) - 1)
    later = np.clip(cover.time_ns[index] - times_ns, 0, cover.weight_ns[index])
    covered: Amounts = np.cumsum(cover.weight_ns)[index] - later
    return covered
