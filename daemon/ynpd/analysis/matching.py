"""Keeps the runs of the threads, states and functions that a selector names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from ynp.v1 import common_pb2
from ynp.v1.view_pb2 import Selector
from ynpd.analysis.liveness import live_threads
from ynpd.profile.agent_runs import Traced
from ynpd.profile.model import Profile, Runs, Samples
from ynpd.profile.stacks import NO_PARENT, Indexes, Mask

IDLE_STATES = (
    common_pb2.THREAD_STATE_LOCK,
    common_pb2.THREAD_STATE_IO,
    common_pb2.THREAD_STATE_SLEEP,
    common_pb2.THREAD_STATE_STOPPED,
    common_pb2.THREAD_STATE_WAITING,
)
_TRACED_TIMES = ("wall_self_ns", "cpu_self_ns", "cpu_ns")


def matching_runs(profile: Profile, samples: Samples, selector: Selector) -> Runs:
    """`no_idle` is left to the caller, who may want to count what it leaves out."""
    runs = samples.runs
    if selector.threads:
        named = [names_thread(selector.threads, each.tid, each.name) for each in samples.threads]
        runs = runs.where(np.array(named, np.bool_)[runs.thread])
    if selector.HasField("live"):
        runs = runs.where((live_threads(profile, samples.threads) == selector.live)[runs.thread])
    if selector.states:
        runs = runs.where(in_states(runs, selector.states))
    if selector.functions:
        named = [names_qualified(selector.functions, f.module, f.name) for f in samples.functions]
        calls = samples.stacks.path_sums(np.array(named, np.int64)[samples.stacks.function])
        inside = (calls > 0)[runs.stack]
        if isinstance(runs, Traced):
            return _with_callers(runs, inside, samples.stacks.parent)
        runs = runs.where(inside)
    return runs


def _with_callers(runs: Traced, inside: Mask, parent: Indexes) -> Traced:
    """The callers of what is selected are shown, so they keep their calls, but not their time."""
    keys = runs.thread.astype(np.int64) << 32 | runs.stack
    parents = parent.tolist()
    shown: set[int] = set()
    for key in np.unique(keys[inside]).tolist():
        thread, stack = divmod(key, 1 << 32)
        while stack != NO_PARENT and thread << 32 | stack not in shown:
            shown.add(thread << 32 | stack)
            stack = parents[stack]
    times = {name: getattr(runs, name) * inside for name in _TRACED_TIMES}
    return replace(runs, **times).where(np.isin(keys, np.fromiter(shown, np.int64, len(shown))))


def in_states(runs: Runs, states: Iterable[int]) -> Mask:
    return np.isin(np.arange(256), list(states))[runs.state]


def names_thread(patterns: Sequence[str], tid: int, name: str) -> bool:
    return str(tid) in patterns or _matches(patterns, name)


def names_qualified(patterns: Sequence[str], module: str, name: str) -> bool:
    """Whether a glob matches NAME or MODULE.NAME, of a function or a class."""
    return _matches(patterns, name) or _matches(patterns, f"{module}.{name}")


def _matches(patterns: Sequence[str], name: str) -> bool:
    # A name such as `worker[1]` is no glob for itself.
    return any(pattern == name or fnmatchcase(name, pattern) for pattern in patterns)
