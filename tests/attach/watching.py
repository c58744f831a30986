"""Samples a target until enough was seen, and gives the result in a form that tests can count."""

import contextlib
from collections import Counter, namedtuple

import numpy as np

from ynp_attach import records
from ynp_attach.dump import dump
from ynp_attach.sampler import Sampler, SamplerSettings
from ynp_attach.target import Target

Run = namedtuple("Run", "thread names state holds_gil count cpu_ns")


class Watch:
    def __init__(self, sampler):
        self.sampler = sampler
        self.functions, self.stacks, self.threads = [], [], {}
        self.standstills, self.times = [], []
        self.raw_runs = self.raw_readings = b""
        self.ticks = self.samples = self.retaken = 0
        self.lost, self.failed = Counter(), Counter()

    def drain(self, flush=False):
        batch = self.sampler.drain(flush)
        self.functions += batch.functions
        self.stacks += batch.stacks
        self.threads.update(batch.threads)
        self.raw_runs += batch.runs
        self.standstills += batch.standstills
        self.raw_readings += batch.readings
        ticks = np.frombuffer(batch.ticks, records.TICK_FIELDS)
        self.ticks += len(ticks)
        self.times += ticks["time_ns"].tolist()
        self.samples += batch.samples
        self.retaken += batch.retaken
        self.lost.update(batch.lost_ticks)
        self.failed.update(batch.failed_reads)

    def more(self, ticks):
        """Go on for at least that many ticks, or to the end."""
        self.drain()
        goal = self.ticks + ticks
        while self.ticks < goal and not self.sampler.wait(0.01):
            self.drain()
        self.drain(flush=True)
        return self

    def readings(self, more):
        """Return every reading so far, once that many more have come."""
        self.drain()
        size = np.dtype(records.READING_FIELDS).itemsize
        goal = len(self.raw_readings) + more * size
        while len(self.raw_readings) < goal and not self.sampler.wait(0.005):
            self.drain()
        return np.frombuffer(self.raw_readings, records.READING_FIELDS)

    def finish(self):
        self.sampler.stop()
        return self.more(float("inf"))

    def names(self, stack):
        names = []
        while stack != records.NO_PARENT:
            stack, function, _ = self.stacks[stack]
            names.append(self.functions[function].name)
        return tuple(reversed(names))

    def runs(self, thread=None):
        found = [
            Run(self.threads[number].name, self.names(stack), state, holds_gil, count, cpu_ns)
            for cpu_ns, _, count, number, stack, state, holds_gil, _ in np.frombuffer(
                self.raw_runs, records.RUN_FIELDS
            ).tolist()
        ]
        return [run for run in found if thread in (None, run.thread)]

    def count(self, field, thread=None, weight="count"):
        counts = Counter()
        for run in self.runs(thread):
            counts[getattr(run, field)] += getattr(run, weight)
        return +counts


@contextlib.contextmanager
def watching(pid, rate_hz=2000, **settings):
    with (
        Target.open(pid) as target,
        contextlib.closing(Sampler(target, SamplerSettings(rate_hz, **settings))) as sampler,
    ):
        yield Watch(sampler)


def dump_when(pid, condition, **options):
    """Dump until the threads, by name, meet the condition. The test's time limit ends a failure."""
    with Target.open(pid) as target:
        while not condition(threads := {t.name: t for t in dump(target, **options)}):
            pass
    return threads


def in_states(**states):
    return lambda threads: all(
        name in threads and threads[name].state is state for name, state in states.items()
    )
