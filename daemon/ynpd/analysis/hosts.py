"""Selects hosts, and tells each one's part in a selection."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from ynp.v1.host_pb2 import GetHostsResponse, HostRow
from ynpd.profile.errors import BadRequest, NotRecorded
from ynpd.profile.hosts import host_names, of_hosts
from ynpd.profile.model import SAMPLING, Profile
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts, Indexes, sum_by

_MAX_LISTED = 10


def on_hosts(profile: Profile, patterns: Sequence[str]) -> Profile:
    """The part of a profile that is of the hosts which these globs match, in either case."""
    if not patterns:
        return profile
    names, chosen = host_names(profile), set()
    for pattern in patterns:
        matches = [name for name in names if fnmatchcase(name.lower(), pattern.lower())]
        if not matches:
            listed = ", ".join(map(repr, names[:_MAX_LISTED]))
            more = " and more" * (len(names) > _MAX_LISTED)
            raise BadRequest(f"The source has no host {pattern!r}.", f"It has {listed}{more}.")
        chosen.update(matches)
    if not any(process.host in chosen for process in profile.processes):
        failed = next(host for host in profile.hosts if host.name in chosen)
        cause = f"Nothing of the host {failed.name!r} was recorded. {failed.problem}"
        raise NotRecorded(" ".join(cause.split()), "The view `hosts` lists the others.")
    return of_hosts(profile, chosen)


def hosts(profile: Profile, selection: Selection) -> GetHostsResponse:
    samples, runs = selection.samples, selection.samples.runs
    rows = {name: HostRow(name=name) for name in host_names(profile)}
    for process in profile.processes:
        rows[process.host].processes += 1
    for host in profile.hosts:
        rows[host.name].problem = host.problem
        if host.HasField("health") and selection.coverage.data == SAMPLING:
            rows[host.name].health.CopyFrom(host.health)
    if not profile.hosts and len(rows) == 1 and selection.coverage.data == SAMPLING:
        next(iter(rows.values())).health.CopyFrom(selection.coverage.health)

    numbers = {name: number for number, name in enumerate(rows)}
    of_thread = [numbers[profile.processes[thread.process].host] for thread in samples.threads]
    owner = np.array(of_thread, np.int32)[runs.thread]
    counts, total_ns, cpu_ns = (
        sum_by(owner, values, len(rows)).tolist()
        for values in (selection.counts, selection.weights_ns, runs.cpu_ns)
    )
    times = samples.ticks.time_ns
    start_ns, end_ns = np.full(len(rows), np.iinfo(np.int64).max), np.zeros(len(rows), np.int64)
    np.minimum.at(start_ns, owner, times[runs.first_tick])
    np.maximum.at(end_ns, owner, times[runs.first_tick + np.maximum(runs.count, 1) - 1])
    tops = _tops(owner, samples.stacks.function[runs.stack], selection.weights_ns)

    for number, row in enumerate(rows.values()):
        row.samples, row.total_ns = counts[number], total_ns[number]
        if row.processes and not selection.traced:
            row.cpu_ns = cpu_ns[number]
        if end_ns[number]:
            row.start_time.FromNanoseconds(int(start_ns[number]))
            row.end_time.FromNanoseconds(int(end_ns[number]))
        if number in tops:
            index, row.top_self_ns = tops[number]
            function = samples.functions[index]
            row.top_function, row.top_module = function.label, function.module
    ordered = sorted(rows.values(), key=lambda row: (-row.total_ns, not row.processes, row.name))
    return GetHostsResponse(coverage=selection.coverage, rows=ordered)


def _tops(owner: Indexes, function: Indexes, weights_ns: Amounts) -> dict[int, tuple[int, int]]:
    """For each owner of any weight, its heaviest function and that one's weight."""
    keys, pair = np.unique(owner.astype(np.int64) << 32 | function, return_inverse=True)
    sums = sum_by(pair.astype(np.int32), weights_ns, len(keys))
    rising = np.argsort(sums, kind="stable")
    return {
        key >> 32: (key & 0xFFFFFFFF, weight)
        for key, weight in zip(keys[rising].tolist(), sums[rising].tolist(), strict=True)
        if weight > 0
    }
