"""Cuts a profile down to what came after an earlier snapshot of it."""

from collections import Counter
from dataclasses import replace

from ynp.v1 import common_pb2
from ynpd.profile.cutting import cut
from ynpd.profile.merge import merge
from ynpd.profile.model import Profile, Recording, Samples

Healths = dict[Recording, common_pb2.SamplingHealth]


def after(profile: Profile, time_ns: int, earlier: Healths) -> Profile:
    """Keep the later ticks, and the faults that were counted since `earlier`."""
    data_sets = {}
    for recording, whole in profile.data_sets.items():
        part = merge([cut(whole, whole.ticks.time_ns > time_ns)])  # drops what no run uses
        before = earlier.get(recording, common_pb2.SamplingHealth())
        health = _health(part, whole.health, before)
        data_sets[recording] = replace(part, health=health)
    return replace(profile, data_sets=data_sets)


def _health(
    part: Samples, now: common_pb2.SamplingHealth, before: common_pb2.SamplingHealth
) -> common_pb2.SamplingHealth:
    ticks, weight_ns = len(part.ticks), int(part.ticks.weight_ns.sum())
    return common_pb2.SamplingHealth(
        requested_rate_hz=now.requested_rate_hz,
        achieved_rate_hz=ticks * 1e9 / weight_ns if weight_ns else 0,
        ticks=ticks,
        lost_ticks=Counter(dict(now.lost_ticks)) - Counter(dict(before.lost_ticks)),
        failed_reads=Counter(dict(now.failed_reads)) - Counter(dict(before.failed_reads)),
        retaken_samples=max(now.retaken_samples - before.retaken_samples, 0),
    )
