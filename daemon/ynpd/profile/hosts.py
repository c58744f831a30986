"""Joins the profiles of many hosts into one, and takes some hosts' part out of it again."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from ynp.v1.common_pb2 import RecordedHost, SamplingHealth
from ynp.v1.episode_pb2 import Episode
from ynpd.profile.combine import combine, total_health
from ynpd.profile.cutting import cut, tick_processes
from ynpd.profile.merge import merge
from ynpd.profile.model import SAMPLING, Profile, Recording, Samples
from ynpd.profile.snapshot import FOLDERS
from ynpd.profile.stacks import Amounts
from ynpd.profile.telemetry import Telemetry


def join_hosts(recorded: Mapping[str, Sequence[Profile]], problems: Mapping[str, str]) -> Profile:
    """Join each host's profiles, which are of one process each. There must be at least one.

    A host is called what it is called here, whatever its profiles say.
    """
    parts: list[tuple[Hashable, Profile]] = []
    healths: dict[str, dict[Recording, list[SamplingHealth]]] = defaultdict(dict)
    for name, profiles in sorted(recorded.items()):
        for profile in profiles:
            process = copy(profile.processes[0])
            process.host = name
            episodes = tuple(_on(name, each) for each in profile.episodes)
            identity = name, process.pid, process.start_time.ToNanoseconds()
            parts.append((identity, replace(profile, processes=(process,), episodes=episodes)))
            for recording, samples in profile.data_sets.items():
                healths[name].setdefault(recording, []).append(samples.health)
    hosts = (
        _entry(name, problems.get(name, ""), healths[name])
        for name in sorted({*recorded, *problems})
    )
    return replace(combine(parts), hosts=tuple(hosts))


def host_names(profile: Profile) -> list[str]:
    """Those that failed too."""
    return sorted({each.name for each in profile.hosts} | {each.host for each in profile.processes})


def of_hosts(profile: Profile, names: set[str]) -> Profile:
    """Nothing of the other hosts is left, not even in the tables."""
    kept = np.array([process.host in names for process in profile.processes], np.bool_)
    hosts = tuple(host for host in profile.hosts if host.name in names)
    if kept.all():
        return replace(profile, hosts=hosts)
    moved = np.where(kept, np.cumsum(kept) - 1, -1)
    data_sets = {kind: _part(samples, moved) for kind, samples in profile.data_sets.items()}
    if hosts:
        for kind, samples in data_sets.items():
            health = total_health([_health(host, kind) for host in hosts])
            data_sets[kind] = replace(samples, health=health)
    telemetry = None
    if profile.telemetry:
        columns = {**profile.telemetry.columns}
        columns["process"] = moved[columns["process"]]
        telemetry = Telemetry(columns).where(columns["process"] >= 0) or None
    return Profile(
        tuple(process for process in profile.processes if process.host in names),
        data_sets,
        telemetry,
        tuple(episode for episode in profile.episodes if episode.host in names),
        hosts,
    )


def _entry(
    name: str, problem: str, healths: Mapping[Recording, Sequence[SamplingHealth]]
) -> RecordedHost:
    totals = {kind: total_health(parts) for kind, parts in healths.items()}
    sampling = totals.pop(SAMPLING, None)
    others = {FOLDERS[kind]: health for kind, health in totals.items()}
    return RecordedHost(name=name, problem=problem, health=sampling, other_health=others)


def _health(host: RecordedHost, kind: Recording) -> SamplingHealth:
    if kind == SAMPLING:
        return host.health
    return host.other_health.get(FOLDERS[kind]) or SamplingHealth()


def _on(host: str, episode: Episode) -> Episode:
    named = copy(episode)
    named.host = host
    return named


def _part(samples: Samples, moved: Amounts) -> Samples:
    """`moved` has each process's new number, or -1. A tick that no run claims stays."""
    of_thread = moved[np.array([thread.process for thread in samples.threads], np.int64)]
    runs = samples.runs.where((of_thread >= 0)[samples.runs.thread])
    ticks = np.append(moved >= 0, True)[tick_processes(samples)]
    ticks[runs.first_tick] = True
    part = merge([cut(replace(samples, runs=runs), ticks)])
    threads = (replace(thread, process=int(moved[thread.process])) for thread in part.threads)
    return replace(part, threads=tuple(threads))
