"""What each thread did when, in buckets of time."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ynp.v1.timeline_pb2 import GetTimelineResponse
from ynpd.analysis.moment import stack_frame
from ynpd.analysis.threads import are_samples, thread_rows
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Profile, Samples
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts

DEFAULT_BUCKETS = 500
MAX_BUCKETS = 10_000
MAX_CELLS = 4_000_000  # of all rows together
HOT_CORES = 0.2  # low enough for a few busy threads that share the GIL

_MIN_BUCKET_NS = 100_000
_HOLE_NS = 1_000_000  # between two ticks, beyond the weight of the second

Floats = NDArray[np.float64]
Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True, eq=False)
class _Stretches:
    """Runs, split so that each covers unbroken time, counted from the timeline's start."""

    cuts: "_Cuts"
    start_ns: Amounts
    end_ns: Amounts
    cores: Floats


@dataclass(frozen=True, eq=False)
class _Cuts:
    """A piece for every number from each low to its high.

    The pieces at the lows come first and in place, since a busy thread's runs have no other.
    """

    number: Amounts
    later: Amounts  # the pair that each other piece is from

    @classmethod
    def of(cls, low: Amounts, high: Amounts) -> "_Cuts":
        long = np.flatnonzero(high > low)
        sizes = high[long] - low[long]
        offsets = np.repeat(low[long] + 1 - np.cumsum(sizes) + sizes, sizes)
        return cls(np.concatenate((low, np.arange(len(offsets)) + offsets)), np.repeat(long, sizes))

    def spread(self, per_pair: NDArray[Scalar]) -> NDArray[Scalar]:
        return np.concatenate((per_pair, per_pair[self.later]))


def timeline(profile: Profile, selection: Selection, buckets: int = 0) -> GetTimelineResponse:
    if buckets > MAX_BUCKETS:
        raise BadRequest(
            f"A timeline cannot have {buckets} buckets.", f"Use at most {MAX_BUCKETS}."
        )
    samples = selection.samples
    runs, ticks = samples.runs, samples.ticks
    reply = GetTimelineResponse(coverage=selection.coverage)
    if not len(ticks):
        return reply
    start_ns = int((ticks.time_ns - np.maximum(ticks.weight_ns, 1)).min())
    length_ns = int(ticks.time_ns.max()) - start_ns
    width_ns = max(-(-length_ns // (buckets or DEFAULT_BUCKETS)), _MIN_BUCKET_NS)
    reply.start_time.FromNanoseconds(start_ns)
    reply.bucket_ns, reply.buckets = width_ns, -(-length_ns // width_ns)

    # A cell is one bucket of one thread. Each thread has cells from its first bucket to its last.
    stretches = _stretches(samples, start_ns)
    thread = stretches.cuts.spread(runs.thread).astype(np.int64)
    low, high = stretches.start_ns // width_ns, (stretches.end_ns - 1) // width_ns
    first, last = np.full(len(samples.threads), reply.buckets), np.full(len(samples.threads), -1)
    np.minimum.at(first, thread, low)
    np.maximum.at(last, thread, high)
    lengths = np.maximum(last - first + 1, 0)
    base, cells = np.cumsum(lengths) - lengths, int(lengths.sum())
    if cells > MAX_CELLS:
        raise BadRequest(
            f"The rows would have {cells} buckets in all, and {MAX_CELLS} is the most.",
            "Ask for fewer buckets or threads.",
        )

    cuts = _Cuts.of(low, high)

    def pieces(per_run: NDArray[Scalar]) -> NDArray[Scalar]:
        return cuts.spread(stretches.cuts.spread(per_run))

    cell, opening_ns = cuts.spread((base - first)[thread]) + cuts.number, cuts.number * width_ns
    time_ns = np.minimum(cuts.spread(stretches.end_ns), opening_ns + width_ns)
    time_ns -= np.maximum(cuts.spread(stretches.start_ns), opening_ns)
    cores, state = cuts.spread(stretches.cores), pieces(runs.state)
    sampled = pieces(are_samples(selection))
    cpu_ns, wall_ns = cores * time_ns, np.multiply(time_ns, sampled, dtype=np.float64)

    states = _heaviest(cell, state, wall_ns, cells).clip(0)
    # Less than a nanosecond of CPU time, so that wall time only breaks ties.
    claim = cpu_ns * ((state > 0) | sampled) + wall_ns / (width_ns + 1)
    top = _heaviest(cell, pieces(samples.stacks.function[runs.stack]), claim, cells)
    listed = np.flatnonzero(np.bincount(top + 1)[1:])
    top = np.where(top < 0, -1, np.searchsorted(listed, top))
    hot = np.zeros(cells, np.bool_)
    hot[cell[np.flatnonzero(cores >= HOT_CORES)]] = True
    cell_cpu_ns = np.bincount(cell, cpu_ns, cells)

    functions = (samples.functions[index] for index in listed.tolist())
    reply.functions.extend(stack_frame(each, each.line) for each in functions)
    rows = thread_rows(profile, selection)
    ages = [(each.process, each.birth, each.tid) for each in samples.threads]
    for index in sorted(rows, key=ages.__getitem__):
        own = slice(base[index], base[index] + lengths[index])
        reply.rows.add(
            thread=rows[index],
            first_bucket=int(first[index]),
            states=states[own].tolist(),
            cumulative_cpu_ns=np.rint(np.cumsum(cell_cpu_ns[own])).astype(np.int64).tolist(),
            top_functions=top[own].tolist(),
            hot_buckets=(np.flatnonzero(hot[own]) + first[index]).tolist(),
        )
    return reply


def _stretches(samples: Samples, origin_ns: int) -> _Stretches:
    runs, ends = samples.runs, samples.ticks.time_ns - origin_ns
    starts = ends - np.maximum(samples.ticks.weight_ns, 1)
    breaks = np.append(True, (abs(starts[1:] - ends[:-1]) > _HOLE_NS) | (ends[1:] <= ends[:-1]))
    block, block_first = np.cumsum(breaks) - 1, np.flatnonzero(breaks)
    block_last = np.append(block_first[1:], len(ends)) - 1

    first_tick = runs.first_tick.astype(np.int64)
    last_tick = first_tick + (np.maximum(runs.count, 1) - 1)
    cuts = _Cuts.of(block[first_tick], block[last_tick])
    start_ns = starts[np.maximum(cuts.spread(first_tick), block_first[cuts.number])]
    end_ns = ends[np.minimum(cuts.spread(last_tick), block_last[cuts.number])]
    run_ns, later_ns = np.split(end_ns - start_ns, [len(runs)])
    np.add.at(run_ns, cuts.later, later_ns)
    return _Stretches(cuts, start_ns, end_ns, cuts.spread(runs.cpu_ns / run_ns))


def _heaviest(cell: Amounts, label: NDArray[np.integer], weight: Floats, cells: int) -> Amounts:
    """The label with the most weight in each cell, or -1. The highest wins a tie."""
    winner, most = np.full(cells, -1), np.zeros(cells)
    labels = int(label.max(initial=0)) + 1
    if cells * labels <= 2 * len(cell):  # a table of every pair is no larger than the input
        table = np.bincount(cell * labels + label, weight, cells * labels).reshape(cells, labels)
        return np.where(table.any(axis=1), labels - 1 - table[:, ::-1].argmax(axis=1), winner)
    weighty = np.flatnonzero(weight > 0)
    cell, label, weight = cell[weighty], label[weighty], weight[weighty]
    # Most cells have one label only, and need no sorting.
    winner[cell] = label
    mixed = np.zeros(cells, np.bool_)
    mixed[cell[np.flatnonzero(winner[cell] != label)]] = True
    rivals = np.flatnonzero(mixed[cell])
    keys = cell[rivals] * labels + label[rivals]
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1) > 0)
    pairs, sums = keys[order[firsts]], np.add.reduceat(weight[rivals[order]], firsts)
    owner = pairs // labels
    np.maximum.at(most, owner, sums)
    best = np.flatnonzero(sums == most[owner])
    winner[owner[best]] = pairs[best] % labels
    return winner
