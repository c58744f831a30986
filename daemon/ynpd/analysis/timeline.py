"""What each thread did when, in buckets of time."""

from dataclasses import dataclass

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


@dataclass(frozen=True, eq=False)
class _Stretches:
    """Runs, split so that each covers unbroken time, counted from the timeline's start."""

    run: Amounts
    start_ns: Amounts
    end_ns: Amounts
    cores: Floats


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
    thread = runs.thread[stretches.run]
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

    stretch, bucket = _spread(low, high)
    run, cell = stretches.run[stretch], (base - first)[thread][stretch] + bucket
    time_ns = np.minimum(stretches.end_ns[stretch], (bucket + 1) * width_ns)
    time_ns -= np.maximum(stretches.start_ns[stretch], bucket * width_ns)
    cores = stretches.cores[stretch]
    cpu_ns, wall_ns = cores * time_ns, time_ns * are_samples(selection)[run].astype(np.float64)

    state = runs.state[run]
    states = _heaviest(cell, state.astype(np.int64), wall_ns, cells).clip(0)
    # Less than a nanosecond of CPU time, so that wall time only breaks ties.
    claim = cpu_ns * ((state > 0) | (wall_ns > 0)) + wall_ns / (width_ns + 1)
    function = samples.stacks.function[runs.stack][run].astype(np.int64)
    top = _heaviest(cell, function, claim, cells)
    listed = np.flatnonzero(np.bincount(top + 1)[1:])
    top = np.where(top < 0, -1, np.searchsorted(listed, top))
    hot = np.zeros(cells, np.bool_)
    hot[cell[cores >= HOT_CORES]] = True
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

    last_tick = runs.first_tick + np.maximum(runs.count, 1) - 1
    run, within = _spread(block[runs.first_tick], block[last_tick])
    start_ns = starts[np.maximum(runs.first_tick[run], block_first[within])]
    end_ns = ends[np.minimum(last_tick[run], block_last[within])]
    cores = runs.cpu_ns / np.bincount(run, end_ns - start_ns, len(runs))
    return _Stretches(run, start_ns, end_ns, cores[run])


def _spread(low: Amounts, high: Amounts) -> tuple[Amounts, Amounts]:
    """List every number from each low to its high, and the index of the pair that it is from."""
    sizes = high - low + 1
    index = np.repeat(np.arange(len(sizes)), sizes)
    return index, np.arange(len(index)) + (low - np.cumsum(sizes) + sizes)[index]


def _heaviest(cell: Amounts, label: Amounts, weight: Floats, cells: int) -> Amounts:
    """The label with the most weight in each cell, or -1."""
    winner, most = np.full(cells, -1), np.zeros(cells)
    weighty = np.flatnonzero(weight)
    cell, label, weight = cell[weighty], label[weighty], weight[weighty]
    # Most cells have one label only, and need no sorting.
    winner[cell] = label
    mixed = np.zeros(cells, np.bool_)
    mixed[cell[winner[cell] != label]] = True
    rivals, labels = np.flatnonzero(mixed[cell]), int(label.max(initial=0)) + 1
    pairs, pair = np.unique(cell[rivals] * labels + label[rivals], return_inverse=True)
    sums, owner = np.bincount(pair, weight[rivals]), pairs // labels
    np.maximum.at(most, owner, sums)
    best = sums == most[owner]
    winner[owner[best]] = pairs[best] % labels
    return winner
