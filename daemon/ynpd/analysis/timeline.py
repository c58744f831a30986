"""What each thread did when, in buckets of time."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ynp.v1.timeline_pb2 import GetTimelineResponse
from ynpd.analysis.rows import stack_frame
from ynpd.analysis.threads import are_samples, thread_rows
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Profile, Runs, Ticks
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts, Indexes, Mask, Stacks

DEFAULT_BUCKETS = 500
MAX_BUCKETS = 10_000
MAX_CELLS = 4_000_000  # of all rows together
HOT_CORES = 0.2  # low enough for a few busy threads that share the GIL

_BATCH_RUNS = 1 << 14  # their columns stay in the processor's cache, and reuse memory
_MIN_BUCKET_NS = 100_000
_HOLE_NS = 1_000_000  # between two ticks, beyond the weight of the second

Floats = NDArray[np.float64]
Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True, eq=False)
class _Bar:
    """One thread's buckets, from its first to its last."""

    first: int
    states: Amounts
    cpu_ns: Floats
    top: Amounts  # a function, or -1
    hot: Mask


@dataclass(frozen=True, eq=False)
class _Spans:
    """The time that each tick stands for, and the blocks of ticks that have no hole."""

    start_ns: Amounts
    end_ns: Amounts
    block: Amounts
    block_first: Amounts
    block_last: Amounts

    @classmethod
    def of(cls, ticks: Ticks, origin_ns: int) -> "_Spans":
        ends = ticks.time_ns - origin_ns
        starts = ends - np.maximum(ticks.weight_ns, 1)
        breaks = np.append(True, (abs(starts[1:] - ends[:-1]) > _HOLE_NS) | (ends[1:] <= ends[:-1]))
        firsts = np.flatnonzero(breaks)
        lasts = np.append(firsts[1:], len(ends)) - 1
        return cls(starts, ends, np.cumsum(breaks) - 1, firsts, lasts)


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

    spans, sampled = _Spans.of(ticks, start_ns), are_samples(selection)
    bars: dict[int, _Bar] = {}
    room = MAX_CELLS
    for batch in _batches(runs.thread):
        found = _bars(runs.take(batch), sampled[batch], samples.stacks, spans, width_ns, room)
        room -= sum(len(bar.states) for bar in found.values())
        bars |= found

    shown = np.zeros(len(samples.functions) + 1, np.bool_)  # the last stands for none
    for bar in bars.values():
        shown[bar.top] = True
    place = np.append(np.cumsum(shown[:-1]) - 1, -1)
    functions = (samples.functions[index] for index in np.flatnonzero(shown[:-1]).tolist())
    reply.functions.extend(stack_frame(each, each.line) for each in functions)
    rows = thread_rows(profile, selection)
    ages = [(each.process, each.birth, each.tid) for each in samples.threads]
    for index in sorted(rows, key=ages.__getitem__):
        bar = bars[index]
        reply.rows.add(
            thread=rows[index],
            first_bucket=bar.first,
            states=bar.states.tolist(),
            cumulative_cpu_ns=np.rint(np.cumsum(bar.cpu_ns)).astype(np.int64).tolist(),
            top_functions=place[bar.top].tolist(),
            hot_buckets=(np.flatnonzero(bar.hot) + bar.first).tolist(),
        )
    return reply


def _batches(thread: Indexes) -> list[Amounts]:
    """The runs of a few whole threads at a time, in order of thread."""
    if not len(thread):
        return []
    ends = np.cumsum(np.bincount(thread))
    marks = np.arange(_BATCH_RUNS, len(thread), _BATCH_RUNS)
    narrow = thread.astype(np.min_scalar_type(len(ends)))  # up to 16 bits, NumPy sorts by radix
    batches = np.split(np.argsort(narrow, kind="stable"), ends[np.searchsorted(ends, marks)])
    return [batch for batch in batches if len(batch)]


def _bars(
    runs: Runs, are_sampled: Mask, stacks: Stacks, spans: _Spans, width_ns: int, room: int
) -> dict[int, _Bar]:
    """By thread, for runs in order of thread. A cell is one bucket of one thread."""
    stretches = _stretches(runs, spans)
    is_new = np.append(True, runs.thread[1:] != runs.thread[:-1])
    threads, row = runs.thread[is_new], stretches.cuts.spread(np.cumsum(is_new) - 1)
    low, high = stretches.start_ns // width_ns, (stretches.end_ns - 1) // width_ns
    first, last = np.full(len(threads), MAX_BUCKETS), np.full(len(threads), -1)
    np.minimum.at(first, row, low)
    np.maximum.at(last, row, high)
    lengths = np.maximum(last - first + 1, 0)
    base, cells = np.cumsum(lengths) - lengths, int(lengths.sum())
    if cells > room:
        raise BadRequest(
            f"The rows would have more than {MAX_CELLS} buckets in all.",
            "Ask for fewer buckets or threads.",
        )

    cuts = _Cuts.of(low, high)

    def pieces(per_run: NDArray[Scalar]) -> NDArray[Scalar]:
        return cuts.spread(stretches.cuts.spread(per_run))

    cell, opening_ns = cuts.spread((base - first)[row]) + cuts.number, cuts.number * width_ns
    time_ns = np.minimum(cuts.spread(stretches.end_ns), opening_ns + width_ns)
    time_ns -= np.maximum(cuts.spread(stretches.start_ns), opening_ns)
    cores, state, sampled = cuts.spread(stretches.cores), pieces(runs.state), pieces(are_sampled)
    cpu_ns, wall_ns = cores * time_ns, np.multiply(time_ns, sampled, dtype=np.float64)

    states = _heaviest(cell, state, wall_ns, cells).clip(0)
    # Less than a nanosecond of CPU time, so that wall time only breaks ties.
    claim = cpu_ns * ((state > 0) | sampled) + wall_ns / (width_ns + 1)
    top = _heaviest(cell, pieces(stacks.function.take(runs.stack)), claim, cells)
    hot = np.zeros(cells, np.bool_)
    # CPU time that no sample saw is dated by one tick, but may have been spent over many.
    well_dated = are_sampled | ~np.isin(runs.thread, runs.thread[are_sampled])
    hot[cell[np.flatnonzero((cores >= HOT_CORES) & pieces(well_dated))]] = True
    cell_cpu_ns = np.bincount(cell, cpu_ns, cells).astype(np.float64, copy=False)
    owns = map(slice, base.tolist(), (base + lengths).tolist())
    return {
        thread: _Bar(bucket, states[own], cell_cpu_ns[own], top[own], hot[own])
        for thread, bucket, own in zip(threads.tolist(), first.tolist(), owns, strict=True)
    }


def _stretches(runs: Runs, spans: _Spans) -> _Stretches:
    first_tick = runs.first_tick.astype(np.int64)
    last_tick = first_tick + (np.maximum(runs.count, 1) - 1)
    cuts = _Cuts.of(spans.block[first_tick], spans.block[last_tick])
    start_ns = spans.start_ns[np.maximum(cuts.spread(first_tick), spans.block_first[cuts.number])]
    end_ns = spans.end_ns[np.minimum(cuts.spread(last_tick), spans.block_last[cuts.number])]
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
