"""What the always-on recorder costs: CPU and memory for 100 targets, and after many threads.

The hour of buffer is fed as records, with a new run for both waking threads at every tick.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import ynp
from tests.bench import rig
from ynp.v1 import common_pb2
from ynp_attach import records
from ynpd.profile.model import RECORDER
from ynpd.sessions import intake
from ynpd.sessions.holdings import Holdings
from ynpd.sessions.settings import HostSettings, SessionSettings

BAR_LOAD, BAR_MB, BAR_UNPACK_MS, BAR_GROWTH_MB = 0.0015, 4, 50, 3
TARGETS, SECONDS = 100, 30
THREADS, WAKING, DEPTH = 20, 2, 35
PERIOD_NS, BATCH_TICKS, FLUSH_TICKS, TICKS = 100_000_000, 50, 300, 42_000
FED_SESSIONS = 10
SHORT_THREADS, WARM_UP_THREADS = 100_000, 30_000

# A thousand at a time, each living long enough for the recorder to see it.
CHURN = """
import threading, time
def churn(count):
    for _ in range(count // 1000):
        done = threading.Event()
        threads = [threading.Thread(target=done.wait) for _ in range(1000)]
        for thread in threads: thread.start()
        time.sleep(0.15)
        done.set()
        for thread in threads: thread.join()
"""


def run():
    load, live_mb = attached()
    yield load <= BAR_LOAD, f"{TARGETS} targets: {load:.3%} of a core each (bar {BAR_LOAD:.2%})"
    command = [sys.executable, "-m", "tests.bench.recorder"]
    fed = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    yield (
        live_mb + fed["mb"] <= BAR_MB and fed["seconds"] >= 3599,
        f"{live_mb + fed['mb']:.1f} MB each (bar {BAR_MB}), "
        f"{fed['mb']:.1f} MB of it for {fed['seconds']:.0f} s of buffer",
    )
    yield (
        fed["unpack_ms"] < BAR_UNPACK_MS,
        f"unpacking the hour takes {fed['unpack_ms']:.0f} ms (bar {BAR_UNPACK_MS})",
    )
    growth_mb = churned()
    yield (
        growth_mb < BAR_GROWTH_MB,
        f"{SHORT_THREADS:,} short threads, after {WARM_UP_THREADS:,} others: "
        f"{growth_mb:+.1f} MB (bar {BAR_GROWTH_MB})",
    )


def rss_mb(pid=None):
    return psutil.Process(pid).memory_info().rss / 1e6


@contextlib.contextmanager
def served():
    with (
        tempfile.TemporaryDirectory() as state,
        rig.daemon(state, "listen=none") as (daemon, address),
        ynp.connect(address) as client,
    ):
        yield daemon, client


def attached():
    """The daemon's share of a core and its megabytes, for each target."""
    with contextlib.ExitStack() as stack:
        first, *others = (
            stack.enter_context(rig.target("3.13", "dozing.py")) for _ in range(TARGETS + 1)
        )
        daemon, client = stack.enter_context(served())
        client.attach(first.pid, shared=True)  # which loads what all sessions share
        time.sleep(1)
        empty_mb = rss_mb(daemon.pid)
        for process in others:
            client.attach(process.pid, shared=True)
        time.sleep(12)  # past frozen_after, when each waiting thread is looked at once
        before = rig.cpu_seconds(daemon.pid)
        time.sleep(SECONDS)
        load = (rig.cpu_seconds(daemon.pid) - before) / SECONDS
        return load / (TARGETS + 1), (rss_mb(daemon.pid) - empty_mb) / TARGETS


def churned():
    command = [rig.interpreter("3.13"), rig.TARGETS / "obedient.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with served() as (daemon, client), subprocess.Popen(command, **pipes) as process:
        process.stdout.readline()
        client.attach(process.pid, shared=True)
        sizes = []
        for count in WARM_UP_THREADS, SHORT_THREADS:
            print(f"exec({CHURN!r}); churn({count})", file=process.stdin, flush=True)
            process.stdout.readline()
            sizes.append(rss_mb(daemon.pid))
        return sizes[1] - sizes[0]


def batches():
    random = np.random.default_rng(0)
    functions = [records.Function(name, "service", "service.py") for name in ("nested", "wake")]
    stacks = [(depth - 1, 0, 18) for depth in range(DEPTH)] + [(DEPTH - 1, 1, 1), (DEPTH - 1, 1, 2)]
    threads = {n: records.Thread(1000 + n, 1, f"thread-{n}") for n in range(THREADS)}
    yield records.Batch(True, False, functions, stacks, threads, b"", b"", 0, {}, {})

    now_ns = time.time_ns()
    for first in range(0, TICKS, BATCH_TICKS):
        ticks = np.zeros(BATCH_TICKS, records.TICK_FIELDS)
        ticks["weight_ns"] = random.integers(PERIOD_NS // 2, PERIOD_NS * 3 // 2, BATCH_TICKS)
        ticks["time_ns"] = now_ns + ticks["weight_ns"].cumsum()
        readings = np.ones(BATCH_TICKS // 10, records.READING_FIELDS)
        readings["time_ns"] = ticks["time_ns"][9::10]
        now_ns = ticks["time_ns"][-1]

        # Each has a sample and, as a run of count 0, the CPU time that the sample did not see.
        runs = np.zeros(BATCH_TICKS * WAKING * 2, records.RUN_FIELDS)
        pair, runs["count"] = np.divmod(np.arange(len(runs)), 2)
        runs["first_tick"], runs["thread"] = np.divmod(pair, WAKING)
        runs["first_tick"] += first
        runs["stack"] = DEPTH + random.integers(0, 2, len(runs))
        runs["state"] = random.choice([1, 6], len(runs))
        runs["cpu_ns"] = random.integers(0, 5_000_000, len(runs)) * (1 - runs["count"])

        flushed = (first + BATCH_TICKS) % FLUSH_TICKS == 0
        idle = np.zeros((THREADS - WAKING) * flushed, records.RUN_FIELDS)
        if flushed:
            idle["first_tick"], idle["count"] = first + BATCH_TICKS - FLUSH_TICKS, FLUSH_TICKS
            idle["thread"], idle["stack"] = np.arange(WAKING, THREADS), DEPTH - 1
        packed = ticks.tobytes(), runs.tobytes() + idle.tobytes(), BATCH_TICKS * THREADS
        yield records.Batch(False, flushed, [], [], {}, *packed, {}, {}, 0, readings.tobytes())


def fed():
    sessions = [
        Holdings(HostSettings().buffer_limit, SessionSettings(), ()) for _ in range(FED_SESSIONS)
    ]
    empty_mb = 0
    for batch in batches():
        empty_mb = empty_mb or (rss_mb() if batch.flushed else 0)  # once NumPy has loaded it all
        for holdings in sessions:
            intake.feed(holdings.buffers[RECORDER], batch)
            holdings.telemetry.append(batch.readings)
    megabytes = (rss_mb() - empty_mb) / FED_SESSIONS
    started = time.thread_time()
    profile = sessions[0].profile(common_pb2.Process())
    unpack_ms = (time.thread_time() - started) * 1000
    first_ns, last_ns = profile.data_sets[RECORDER].span_ns
    return {"mb": megabytes, "seconds": (last_ns - first_ns) / 1e9, "unpack_ms": unpack_ms}


if __name__ == "__main__":
    print(json.dumps(fed()))
