"""Chooses the data that answers a selector, and cuts it to the range."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum, auto

from ynp.v1.common_pb2 import RECORDING_RECORDER as RECORDER
from ynp.v1.common_pb2 import RECORDING_SAMPLING as SAMPLING
from ynp.v1.common_pb2 import RECORDING_TASKS as TASKS
from ynp.v1.view_pb2 import Selector
from ynpd.analysis.agent_choice import beyond_tracing, covers, cut_to
from ynpd.analysis.estimate import with_estimated_cpu
from ynpd.analysis.ranges import Origin, has_range, origin_of
from ynpd.analysis.splice import outside
from ynpd.profile.agent_runs import AGENT_RUNS
from ynpd.profile.errors import BadRequest, NotRecorded
from ynpd.profile.merge import merge
from ynpd.profile.model import ALLOC, EXCEPTIONS, PROBES, TRACING, Profile, Recording, Samples
from ynpd.profile.remedies import ways_to_record

_STARTS = {
    TRACING: ("tracing", "tracing"),
    ALLOC: ("allocations", "alloc"),
    EXCEPTIONS: ("exceptions", "exceptions"),
    PROBES: ("events of probes", "probes"),
}


class Purpose(Enum):
    STACKS = auto()
    # A format that counts samples would overrate the finer of two recordings.
    COUNTING = auto()
    # All the time that was recorded, and no tasks.
    THREADS = auto()
    # What only samples have: lines, or the order of calls.
    SAMPLES = auto()
    # Any data will do.
    SAVING = auto()


@dataclass(frozen=True, eq=False)
class Choice:
    samples: Samples
    data: tuple[Recording, ...]  # the first is the one that the reply is named for
    origin: Origin


def choose(profile: Profile, selector: Selector, now_ns: int | None, purpose: Purpose) -> Choice:
    if choice := _of_the_agent(profile, selector, now_ns, purpose):
        return choice
    kinds = _kinds(profile, selector, purpose)
    whole = {kind: profile.data_sets[kind] for kind in kinds}
    origin = origin_of((samples.span_ns for samples in whole.values()), now_ns)
    within = origin.range(selector)

    def spliced(first: Recording, second: Recording) -> dict[Recording, Samples]:
        rest = outside(within.cut(whole[second]), whole[first])
        return {first: within.cut(whole[first]), second: rest}

    if len(kinds) == 1:
        parts = {kinds[0]: within.cut(whole[kinds[0]])}
    else:
        coarse, fine = sorted(kinds, key=lambda kind: whole[kind].health.achieved_rate_hz)
        parts = spliced(fine, coarse)
        if purpose is Purpose.COUNTING and len(parts[coarse].ticks):
            parts = spliced(coarse, fine)
    used = [kind for kind in kinds if len(parts[kind].ticks)] or kinds[:1]
    if RECORDER in used:
        parts[RECORDER] = with_estimated_cpu(parts[RECORDER])
    if selector.data == RECORDER:
        used = list(dict.fromkeys([RECORDER, *used]))
    elif SAMPLING in used and TASKS in profile.data_sets and purpose is not Purpose.THREADS:
        parts[TASKS] = within.cut(profile.data_sets[TASKS])
        used += [TASKS] if len(parts[TASKS].ticks) else []

    # The last part names the threads.
    samples = merge([parts[kind] for kind in reversed(used)]) if used[1:] else parts[used[0]]
    return Choice(replace(samples, clock=whole[kinds[-1]].clock), tuple(used), origin)


def _of_the_agent(
    profile: Profile, selector: Selector, now_ns: int | None, purpose: Purpose
) -> Choice | None:
    """None if samples are to answer."""
    filled = {kind: samples for kind, samples in profile.data_sets.items() if len(samples.ticks)}
    sampled = [filled[kind] for kind in (RECORDER, SAMPLING) if kind in filled]
    kind = selector.data or (ALLOC if selector.measure else _default(filled, purpose))
    if selector.measure and kind != ALLOC:
        raise BadRequest("Only allocations have a measure.", "Select allocations, or no measure.")
    if kind not in AGENT_RUNS:
        return None
    by_default = not (selector.data or selector.measure)
    held, name = _STARTS[kind]
    if purpose in (Purpose.THREADS, Purpose.SAMPLES):
        if by_default and (sampled or purpose is Purpose.THREADS):
            return None
        raise BadRequest(
            f"This needs samples: {held} cannot tell which line ran, or what a thread did when.",
            "Select sampling or the recorder, or use the grid or the tree of what was traced.",
        )
    if not (whole := profile.data_sets.get(kind)):
        raise NotRecorded(
            f"The source holds no {held}.", f"Record some with {ways_to_record(name)}."
        )
    origin = origin_of((samples.span_ns for samples in filled.values()), now_ns)
    if not by_default and kind != PROBES and kind in filled:
        origin = replace(origin, first_ns=whole.ticks.start_ns)
    within = origin.range(selector)
    if (
        by_default
        and sampled
        and (
            beyond_tracing(whole, selector)
            or (has_range(selector) and not covers(whole, within, sampled))
        )
    ):
        return None
    return Choice(cut_to(whole, within), (kind,), origin)


def _default(filled: Collection[Recording], purpose: Purpose) -> Recording:
    last_resorts = (ALLOC, EXCEPTIONS, PROBES) if purpose is Purpose.SAVING else ()
    return next((k for k in (TRACING, SAMPLING, RECORDER, *last_resorts) if k in filled), SAMPLING)


def _kinds(profile: Profile, selector: Selector, purpose: Purpose) -> list[Recording]:
    """One recording, or the recorder and sampling."""
    held = [kind for kind in (RECORDER, SAMPLING) if kind in profile.data_sets]
    filled = [kind for kind in held if len(profile.data_sets[kind].ticks)] or held[-1:]
    if selector.data == TASKS and purpose is Purpose.THREADS:
        raise BadRequest("A view of threads shows no tasks.", "Select sampling or the recorder.")
    if not filled or (selector.data and selector.data not in profile.data_sets):
        raise BadRequest(
            "The source holds no data of the kind selected.",
            "Select other data, or start that recording first.",
        )
    if selector.data == RECORDER:
        return list(dict.fromkeys([RECORDER, *filled]))
    if selector.data:
        return [selector.data]
    return filled if has_range(selector) or purpose is Purpose.THREADS else filled[-1:]
