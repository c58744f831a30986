"""Every thread's stack at one moment."""

from dataclasses import replace
from typing import cast

import numpy as np

from ynp.v1.common_pb2 import ThreadState
from ynp.v1.timeline_pb2 import GetStacksResponse
from ynp.v1.view_pb2 import Selector, TimePoint
from ynpd.analysis.choice import Purpose, choose
from ynpd.analysis.liveness import LAG_NS
from ynpd.analysis.rows import stack_frame
from ynpd.analysis.select import select_from
from ynpd.analysis.threads import are_samples
from ynpd.profile.cutting import cut, tick_processes
from ynpd.profile.model import Profile, Samples
from ynpd.profile.stacks import Mask, frames_outward


def stacks_at(
    profile: Profile, selector: Selector, now_ns: int | None, time: TimePoint
) -> GetStacksResponse:
    choice = choose(profile, selector, now_ns, Purpose.THREADS)
    shown = cut(choice.samples, _ticks_at(choice.samples, choice.origin.moment(time)))
    selection = select_from(profile, replace(choice, samples=shown), selector, Purpose.THREADS)
    shown = selection.samples  # filters number the stacks and functions anew
    runs, stacks = shown.runs.where(are_samples(selection)), shown.stacks
    parent, function, line = stacks.parent.tolist(), stacks.function, stacks.line

    reply = GetStacksResponse(coverage=selection.coverage)
    threads = [shown.threads[index] for index in runs.thread.tolist()]
    ages = [(thread.process, thread.birth, thread.tid) for thread in threads]
    for run in sorted(range(len(runs)), key=ages.__getitem__):
        reply.threads.add(
            tid=threads[run].tid,
            pid=profile.processes[threads[run].process].pid,
            host=profile.host_of(threads[run]),
            name=threads[run].name,
            state=cast(ThreadState.ValueType, int(runs.state[run])),
            holds_gil=bool(runs.holds_gil[run]),
            frames=[
                stack_frame(shown.functions[function[stack]], int(line[stack]))
                for stack in frames_outward(parent, int(runs.stack[run]))
            ],
        )
    return reply


def _ticks_at(samples: Samples, moment_ns: int | None) -> Mask:
    """For each process, the tick that stands for the moment, or else its latest."""
    times, weights = samples.ticks.time_ns, samples.ticks.weight_ns
    if moment_ns is None:
        moment_ns = int(times.max(initial=0))
        candidates = np.flatnonzero(times + 3 * weights + LAG_NS >= moment_ns)
    else:
        candidates = np.flatnonzero((times - weights <= moment_ns) & (moment_ns <= times))
    candidates = candidates[np.argsort(abs(times[candidates] - moment_ns))]
    _, nearest = np.unique(tick_processes(samples)[candidates], return_index=True)
    keep = np.zeros(len(times), np.bool_)
    keep[candidates[nearest]] = True
    return keep
