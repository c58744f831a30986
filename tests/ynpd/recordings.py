"""Builds batches and profiles from plainly written samples, and spells profiles out again."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from ynp.v1 import common_pb2
from ynp_attach import records
from ynpd.profile.buffer import SampleBuffer
from ynpd.profile.model import Profile
from ynpd.profile.stacks import frames_outward
from ynpd.sessions import intake

EPOCH_NS = 1_800_000_000 * 10**9
MS = 1_000_000
SAMPLING = common_pb2.RECORDING_SAMPLING


@dataclass(frozen=True)
class Run:
    stack: tuple  # root first: names, or (records.Function, line)
    first: int = 0
    count: int = 1
    tid: int = 1
    state: int = records.ThreadState.RUNNING
    gil: bool = True
    cpu_ns: int = 0


class Sampler:
    """Numbers and packs what it is given as the real sampler does, but interns only frames."""

    def __init__(self, start_ns=EPOCH_NS):
        self.now_ns = start_ns
        self.functions, self.stacks, self.threads = {}, {}, {}
        self.renumbered = True

    def batch(self, weights_ns, runs, *, flushed=True, names=(), birth=1, lost=(), failed=()):
        known_functions, known_stacks = len(self.functions), len(self.stacks)
        threads, rows = {}, []
        for run in runs:
            stack = records.NO_PARENT
            for frame in run.stack:
                function, line = frame_of(frame) if isinstance(frame, str) else frame
                number = self.functions.setdefault(function, len(self.functions))
                stack = self.stacks.setdefault((stack, number, line), len(self.stacks))
            thread = self.threads.setdefault((run.tid, birth), len(self.threads))
            threads[thread] = records.Thread(
                run.tid, birth, dict(names).get(run.tid, f"t{run.tid}")
            )
            rows.append((run.cpu_ns, run.first, run.count, thread, stack, run.state, run.gil, b""))
        ticks = np.zeros(len(weights_ns), records.TICK_FIELDS)
        ticks["weight_ns"] = weights_ns
        ticks["time_ns"] = self.now_ns + ticks["weight_ns"].cumsum()
        self.now_ns += sum(weights_ns)
        renumbered, self.renumbered = self.renumbered, False
        return records.Batch(
            renumbered,
            flushed,
            list(self.functions)[known_functions:],
            list(self.stacks)[known_stacks:],
            threads,
            ticks.tobytes(),
            np.array(rows, records.RUN_FIELDS).tobytes(),
            len(weights_ns) * len(self.threads),
            dict(lost),
            dict(failed),
        )


def frame_of(name):
    return records.Function(name, "app", "app.py", 1), 2


def profile_of(runs, weights_ns=None, *, flavor="", clock=common_pb2.CLOCK_WALL, **options):
    """By default each tick weighs 10 ms, and the first is 10 ms after EPOCH_NS."""
    if weights_ns is None:
        weights_ns = [10 * MS] * max((run.first + max(run.count, 1) for run in runs), default=0)
    buffer = SampleBuffer()
    buffer.configure(rate_hz=100, clock=clock)
    intake.feed(buffer, Sampler().batch(weights_ns, runs, **options))
    process = common_pb2.Process(pid=7, app_name="app", python_flavor=flavor)
    return Profile((process,), {SAMPLING: buffer.samples()})


def spelled(samples):
    """Count each (time, tid, names from the root, state, holds_gil)."""
    found, runs, parent = Counter(), samples.runs, samples.stacks.parent.tolist()
    for i in range(len(runs)):
        outward = frames_outward(parent, runs.stack[i])
        names = tuple(samples.functions[samples.stacks.function[s]].name for s in outward)[::-1]
        rest = samples.threads[runs.thread[i]].tid, names, runs.state[i], runs.holds_gil[i]
        for time_ns in samples.ticks.time_ns[runs.first_tick[i] :][: runs.count[i]].tolist():
            found[time_ns, *rest] += 1
    return found


@st.composite
def recordings(draw):
    """Draw runs with much recursion, and the weights of their ticks."""
    weights_ns = draw(st.lists(st.integers(1, 20 * MS), min_size=1, max_size=12))
    runs = []
    for _ in range(draw(st.integers(0, 12))):
        first = draw(st.integers(0, len(weights_ns) - 1))
        runs.append(
            Run(
                stack=tuple(draw(st.text("abc", min_size=1, max_size=7))),
                first=first,
                count=draw(st.integers(0, len(weights_ns) - first)),
                tid=draw(st.integers(1, 3)),
                state=draw(st.integers(0, 8)),
                gil=draw(st.booleans()),
                cpu_ns=draw(st.integers(0, 50 * MS)),
            )
        )
    return runs, weights_ns
