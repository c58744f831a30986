"""Puts a frame for the thread, the process or the host at the root of every stack."""

from dataclasses import replace

import numpy as np

from ynp.v1 import common_pb2, view_pb2
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Function
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import NO_PARENT, Amounts, Stacks


def grouped(selection: Selection, by: view_pb2.Grouping.ValueType) -> Selection:
    samples, runs = selection.samples, selection.samples.runs
    processes = selection.coverage.processes
    if by == view_pb2.GROUPING_THREAD:
        group = runs.thread
        titles = [
            (f"{t.name} ({t.tid})" if t.tid else t.name) + selection.where(t.process)
            for t in samples.threads
        ]
        kind = common_pb2.FRAME_KIND_THREAD
    elif by == view_pb2.GROUPING_PROCESS:
        group = np.array([thread.process for thread in samples.threads], np.int32)[runs.thread]
        titles = [f"{p.app_name} ({p.pid}){selection.where(n)}" for n, p in enumerate(processes)]
        kind = common_pb2.FRAME_KIND_PROCESS
    elif by == view_pb2.GROUPING_HOST:
        titles = sorted({process.host for process in processes})
        numbers = {name: number for number, name in enumerate(titles)}
        of_thread = [numbers[processes[thread.process].host] for thread in samples.threads]
        group = np.array(of_thread, np.int32)[runs.thread]
        kind = common_pb2.FRAME_KIND_HOST
    elif by:
        raise BadRequest(f"There is no grouping number {by}.", "Group by thread, process or host.")
    else:
        return selection

    # Each group gets its own copy of the stacks that it uses. Sorted keys keep parents first.
    old, heads = samples.stacks, np.arange(len(titles))
    run_keys = group.astype(np.int64) << 32 | runs.stack
    keys = _with_callers(old, run_keys)
    owner, stack = keys >> 32, keys & 0xFFFFFFFF
    caller = len(heads) + np.searchsorted(keys, owner << 32 | np.maximum(old.parent[stack], 0))
    columns = (
        (np.full_like(heads, NO_PARENT), np.where(old.parent[stack] == NO_PARENT, owner, caller)),
        (len(samples.functions) + heads, old.function[stack]),
        (np.zeros_like(heads), old.line[stack]),
    )
    run_stacks = (len(heads) + np.searchsorted(keys, run_keys)).astype(np.int32)
    samples = replace(
        samples,
        functions=samples.functions + tuple(Function(title, kind=kind) for title in titles),
        stacks=Stacks(*(np.concatenate(parts).astype(np.int32) for parts in columns)),
        runs=replace(runs, stack=run_stacks),
    )
    return replace(selection, samples=samples)


def _with_callers(stacks: Stacks, keys: Amounts) -> Amounts:
    """Add the keys 1, 2, 4, ... frames out from each, which reaches every caller."""
    keys, ancestor = np.unique(keys), stacks.parent
    while (reaches := (further := ancestor[keys & 0xFFFFFFFF]) != NO_PARENT).any():
        keys = np.union1d(keys, keys[reaches] >> 32 << 32 | further[reaches])
        ancestor = np.append(ancestor, np.int32(NO_PARENT))[ancestor]
    return keys
