"""Impossible stacks, time shares and stale names, without stopping the target.

$YNP_BENCH_PYTHONS narrows the versions, as in "3.11 3.13".
"""

import os

from tests import interpreters, truth
from tests.bench import rig

HZ, SECONDS = 2000, 3
BARS = {50: 0.005, 500: 0.001}  # impossible share, by loops in the leaf
HEAP_FRAME_BARS = {5000: 0.005}  # before 3.11


def sample(version, script, *args, options=()):
    with rig.target(version, script, *args) as process:
        return rig.record("ynp", version, process.pid, *options, hz=HZ, seconds=SECONDS).stacks


def chains(version, loops, bar):
    runs = {way: sample(version, "chains.py", way, loops) for way in truth.WAYS}
    verdicts = [truth.judge_chains(stacks) for stacks in runs.values()]
    wrong = max(verdict.impossible + verdict.unreadable for verdict in verdicts)
    off = max(verdict.points_off for verdict in verdicts)
    delivered = min(stacks.total() for stacks in runs.values()) / (HZ * SECONDS)
    return (
        wrong <= bar and off <= 3 and delivered >= 0.95,
        f"{version}, {loops} loops, worst of {len(runs)} ways to call: impossible or unreadable "
        f"{wrong:.2%} (bar {bar:.1%}), shares off by {off:.1f} (3), {delivered:.0%} of ticks (95%)",
    )


def reuse(version):
    stacks = sample(version, "reuse.py")
    stale, names = truth.judge_reuse(stacks)
    return (
        stale <= 0.001 * stacks.total() and names >= 100 * SECONDS,
        f"{version}, reused addresses: {stale} stale of {stacks.total()} (bar 0.1%), {names} names",
    )


def leaf_time(version):
    ours = truth.judge_chains(sample(version, "chains.py")).leaf_percent
    with rig.target(version, "chains.py") as process:
        true = truth.judge_chains(rig.record("py-spy", version, process.pid).stacks).leaf_percent
    return (
        abs(ours - true) <= 6,
        f"{version}, time in the leaf: {ours:.0f}%, py-spy with the target stopped {true:.0f}% "
        "(bar: within 6)",
    )


def run():
    for version in os.environ.get("YNP_BENCH_PYTHONS", "").split() or interpreters.SUPPORTED:
        minor = interpreters.Interpreter(version, "").minor
        for loops, bar in (BARS if minor >= 11 else HEAP_FRAME_BARS).items():
            yield chains(version, loops, bar)
        yield reuse(version)
    yield leaf_time("3.13")
