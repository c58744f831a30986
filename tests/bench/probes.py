"""CPU time that a probe adds to a call, 30 frames deep, and what reading its event costs us."""

import time
from functools import partial
from statistics import median

from tests.bench import rig, twins
from tests.bench.twins import FINE, ROUGH
from ynp_attach.agent.records import Kind, ProbesPlan

PROBES = ("files", "sockets", "sql", "threads")  # each has a call of its name in the target
BAR_US = 5


def measure(probe, pair):
    for host in pair.target, pair.twin:
        host.run("have_a_thread()")
    return measure_as_it_is(probe, pair)


def measure_as_it_is(probe, pair):
    pair.calibrate(probe, FINE)
    pair.load()
    with pair.recording(Kind.PROBES, ProbesPlan((probe,))):
        slowdown = pair.slowdown(probe, ROUGH)
    plain = median(pair.twin.seconds(probe) for _ in range(9)) * 1e6
    began = time.thread_time()
    batch = pair.link.drain()
    reading = (time.thread_time() - began) / len(batch.events) * 1e6
    assert not batch.lost[Kind.PROBES], "a dropped event costs less than a recorded one"
    pair.dismiss()
    after = pair.slowdown(probe, FINE)
    return {"plain": plain, "added": (slowdown - 1) * plain, "reading": reading, "after": after}


def run():
    over_pairs = partial(twins.over_pairs, rig.interpreter("3.13"), "probed_calls")
    for probe in PROBES:
        figures = over_pairs(partial(measure, probe))
        plain, added, reading, after = figures.values()
        yield (
            added.mean <= BAR_US,
            f"{probe}: {added:.2f} us an event (bar {BAR_US}) on a call of {plain.mean:.2f} us; "
            f"{reading.mean:.1f} us to read",
        )
        yield twins.after_stopping(probe, after)
        if probe != "threads":
            after = over_pairs(partial(measure_as_it_is, probe))["after"]
            yield twins.after_stopping(f"{probe}, if the agent's was the first thread", after)
