"""Joins the profiles of several sessions, so that no process counts twice for the same time."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, pairwise

import numpy as np

from ynp.v1.common_pb2 import Process, SamplingHealth
from ynp.v1.episode_pb2 import Episode
from ynpd.profile.cutting import cut
from ynpd.profile.live_bytes import written_off
from ynpd.profile.merge import merge
from ynpd.profile.model import ALLOC, Profile, Recording, Samples, Ticks
from ynpd.profile.stacks import Mask
from ynpd.profile.telemetry import Telemetry, joined

# Thousands of processes must fit in a snapshot's manifest.
_MAX_WORDS = 24
_MAX_CHARACTERS = 400


def combine(parts: Sequence[tuple[Hashable, Profile]]) -> Profile:
    """Join profiles of one process each, given with whatever identifies that process.

    The first names the whole. Any other process is listed only if something of it was recorded.
    """
    if len(parts) == 1:
        return parts[0][1]
    processes = {parts[0][0]: parts[0][1].processes[0]}
    recorded: dict[Recording, dict[Hashable, list[Samples]]] = defaultdict(dict)
    data_sets: dict[Recording, Samples] = {}
    readings: dict[Hashable, list[Telemetry]] = defaultdict(list)
    episodes: dict[Hashable, list[Sequence[Episode]]] = defaultdict(list)
    for identity, profile in parts:
        if profile.telemetry:
            readings[identity].append(profile.telemetry)
        if profile.episodes:
            episodes[identity].append(profile.episodes)
        if profile.telemetry or profile.episodes:
            processes.setdefault(identity, _abridged(profile.processes[0]))
        for recording, samples in profile.data_sets.items():
            data_sets.setdefault(recording, samples)
            if len(samples.ticks):
                processes.setdefault(identity, _abridged(profile.processes[0]))
                recorded[recording].setdefault(identity, []).append(samples)

    numbers = {identity: number for number, identity in enumerate(processes)}
    for recording, by_process in recorded.items():
        pieces = [
            replace(piece, threads=tuple(replace(t, process=numbers[key]) for t in piece.threads))
            for key, rivals in by_process.items()
            for piece in (_in_turn if recording == ALLOC else _without_overlap)(rivals)
        ]
        pieces.sort(key=lambda piece: int(piece.ticks.time_ns.max()))
        # A wrapper has no ticks, but answers for those of children that have had to make room.
        others = (profile.data_sets.get(recording) for _, profile in parts)
        counted = [*(each for each in others if each and not len(each.ticks)), *pieces]
        health = total_health([each.health for each in counted])
        data_sets[recording] = replace(merge(pieces), health=health)
    tables = [_readings_once(rivals).of_process(numbers[key]) for key, rivals in readings.items()]
    distinct = [episode for rivals in episodes.values() for episode in _episodes_once(rivals)]
    distinct.sort(key=lambda episode: episode.start.ToNanoseconds())
    telemetry = joined(tables) if tables else None
    return Profile(tuple(processes.values()), data_sets, telemetry, tuple(distinct))


def total_health(parts: Sequence[SamplingHealth]) -> SamplingHealth:
    """Add up the health of samplers, oldest first. The rates stay those of a single sampler."""
    lost: Counter[str] = Counter()
    failed: Counter[str] = Counter()
    for part in parts:
        lost.update(part.lost_ticks)
        failed.update(part.failed_reads)
    ticks = sum(part.ticks for part in parts)
    seconds = sum(part.ticks / part.achieved_rate_hz for part in parts if part.achieved_rate_hz)
    asked = [part.requested_rate_hz for part in parts if part.requested_rate_hz]
    return SamplingHealth(
        requested_rate_hz=asked[-1] if asked else 0,
        achieved_rate_hz=ticks / seconds if seconds else 0,
        ticks=ticks,
        lost_ticks=lost,
        failed_reads=failed,
        retaken_samples=sum(part.retaken_samples for part in parts),
    )


def _without_overlap(rivals: Sequence[Samples]) -> Iterator[Samples]:
    """Where recordings of one process cover the same time, the one at the highest rate has it."""
    taken: list[Ticks] = []
    for samples in sorted(rivals, key=lambda each: -each.health.achieved_rate_hz):
        free = np.ones(len(samples.ticks), np.bool_)
        for ticks in taken:
            free &= ~overlapping(samples.ticks, ticks)
        if free.any():
            piece = samples if free.all() else _recounted(cut(samples, free))
            taken.append(piece.ticks)
            yield piece


def _in_turn(rivals: Sequence[Samples]) -> Iterator[Samples]:
    """A later recording of allocations does not see the frees of an earlier one's blocks."""
    pieces = sorted(_without_overlap(rivals), key=lambda each: int(each.ticks.time_ns.max()))
    for piece, following in pairwise(pieces):
        yield written_off(piece, int(following.ticks.time_ns.min()))
    yield pieces[-1]


def _readings_once(rivals: Sequence[Telemetry]) -> Telemetry:
    """Where they cover the same time, the one with the most readings has it."""
    taken, *others = sorted(rivals, key=len, reverse=True)
    for other in others:
        spans = (Ticks(each.columns["time_ns"], each.columns["span_ns"]) for each in (other, taken))
        taken = joined([taken, other.where(~overlapping(*spans))])
    return taken.in_order() if others else taken


def _episodes_once(rivals: Sequence[Sequence[Episode]]) -> Iterator[Episode]:
    """Two sessions on a process see the same episode at slightly different times."""
    taken: dict[tuple[int, int], list[Episode]] = defaultdict(list)
    for episodes in rivals:
        groups = defaultdict(list)
        for episode in episodes:
            groups[episode.kind, episode.tid].append(episode)
        for key, group in groups.items():
            taken[key] += compress(group, ~overlapping(_stretches(group), _stretches(taken[key])))
    return chain.from_iterable(taken.values())


def _stretches(episodes: Sequence[Episode]) -> Ticks:
    starts = np.array([episode.start.ToNanoseconds() for episode in episodes], np.int64)
    lengths = np.array([episode.duration_ns for episode in episodes], np.int64)
    return Ticks(starts + lengths, lengths)


def overlapping(ticks: Ticks, others: Ticks) -> Mask:
    """A tick stands for the time that its weight reaches back."""
    order = np.argsort(others.time_ns)
    ends = others.time_ns[order]
    earliest_start = np.minimum.accumulate((ends - others.weight_ns[order])[::-1])[::-1]
    first_later = np.searchsorted(ends, ticks.time_ns - ticks.weight_ns, side="right")
    found: Mask = np.append(earliest_start, np.iinfo(np.int64).max)[first_later] < ticks.time_ns
    return found


def _recounted(samples: Samples) -> Samples:
    """Losses have no time, so they all stay."""
    health = SamplingHealth()
    health.CopyFrom(samples.health)
    health.ticks = len(samples.ticks)
    health.achieved_rate_hz = health.ticks * 1e9 / max(int(samples.ticks.weight_ns.sum()), 1)
    return replace(samples, health=health)


def _abridged(process: Process) -> Process:
    short = Process()
    short.CopyFrom(process)
    short.app_name = process.app_name[:_MAX_CHARACTERS]
    whole = "\0".join(process.command)
    kept = "\0".join(process.command[:_MAX_WORDS])[:_MAX_CHARACTERS]
    if kept != whole:
        short.command[:] = f"{kept}…".split("\0")
    return short
