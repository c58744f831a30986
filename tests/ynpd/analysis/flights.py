"""Builds profiles that hold several recordings."""

from dataclasses import replace

from tests.ynpd.recordings import EPOCH_NS, MS, SAMPLING, profile_of
from ynp.v1.common_pb2 import RECORDING_RECORDER, RECORDING_TASKS, Process
from ynpd.profile.model import Profile, Ticks


def at(ms):
    ns = EPOCH_NS + ms * MS
    return {"time": {"seconds": ns // 10**9, "nanos": ns % 10**9}}


def recorded(runs, period_ms=100, *, start_ms=0, process=0, weights_ns=None):
    count = max(run.first + max(run.count, 1) for run in runs)
    samples = profile_of(runs, weights_ns or [period_ms * MS] * count).data_sets[SAMPLING]
    return replace(
        samples,
        ticks=Ticks(samples.ticks.time_ns + start_ms * MS, samples.ticks.weight_ns),
        threads=tuple(replace(thread, process=process) for thread in samples.threads),
    )


def flight(recorder=None, sampling=None, tasks=None, **more):
    sets = {RECORDING_RECORDER: recorder, SAMPLING: sampling, RECORDING_TASKS: tasks}
    return Profile((Process(pid=7), Process(pid=8)), {k: v for k, v in sets.items() if v}, **more)
