"""The daemon's memory after an hour at 100 Hz of service.py with 65 threads, fed as records.

It feeds the worst case: each active thread starts a new run at every tick, with random CPU time.
"""

import importlib
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ynp_attach import records
from ynpd.profile.buffer import SampleBuffer
from ynpd.sessions import intake

BAR_MB = 100
THREADS = 65
TICKS = 3600 * 100
PERIOD_NS = 10_000_000
BATCH_TICKS = 20
FLUSH_TICKS = 30 * 100
DEPTH = 35
LEAVES = 8


def run() -> Iterator[tuple[bool, str]]:
    for active, shape in {1: "64 idle, 1 busy", 17: "48 idle, 16 waking, 1 busy"}.items():
        command = [sys.executable, "-m", "tests.bench.memory", str(active)]
        found = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
        kept = found["samples"] / (TICKS * THREADS)
        yield (
            found["peak_mb"] < BAR_MB and kept == 1,
            f"an hour at 100 Hz ({shape}): peak RSS {found['peak_mb']:.0f} MB (bar {BAR_MB}), "
            f"{found['empty_mb']:.0f} MB of it imports; {kept:.0%} of samples kept; "
            f"{found['batch_us']:.0f} us a batch, compression included",
        )


def batches(active):
    random = np.random.default_rng(0)
    functions = [records.Function(name, "service", "service.py") for name in ("nested", "unit")]
    stacks = [(depth - 1, 0, 18) for depth in range(DEPTH)]
    stacks += [(DEPTH - 1, 1, line) for line in range(LEAVES)]
    threads = {n: records.Thread(1000 + n, 1, f"thread-{n}") for n in range(THREADS)}
    yield records.Batch(True, False, functions, stacks, threads, b"", b"", 0, {}, {})

    now_ns = time.time_ns()
    for first in range(0, TICKS, BATCH_TICKS):
        ticks = np.zeros(BATCH_TICKS, records.TICK_FIELDS)
        ticks["weight_ns"] = random.integers(PERIOD_NS // 2, PERIOD_NS * 3 // 2, BATCH_TICKS)
        ticks["time_ns"] = now_ns + ticks["weight_ns"].cumsum()
        now_ns = ticks["time_ns"][-1]

        runs = np.zeros(BATCH_TICKS * active, records.RUN_FIELDS)
        runs["first_tick"], runs["thread"] = np.divmod(np.arange(len(runs)), active)
        runs["first_tick"] += first
        runs["count"] = 1
        runs["stack"] = DEPTH + random.integers(0, LEAVES, len(runs))
        runs["state"] = random.choice([1, 3, 6], len(runs))
        runs["holds_gil"] = runs["state"] == records.ThreadState.RUNNING
        runs["cpu_ns"] = random.integers(0, np.where(runs["thread"], 500_000, PERIOD_NS))

        flushed = (first + BATCH_TICKS) % FLUSH_TICKS == 0
        idle = np.zeros((THREADS - active) * flushed, records.RUN_FIELDS)
        if flushed:
            idle["first_tick"], idle["count"] = first + BATCH_TICKS - FLUSH_TICKS, FLUSH_TICKS
            idle["thread"], idle["stack"] = np.arange(active, THREADS), DEPTH
            idle["state"] = records.ThreadState.LOCK
        packed = ticks.tobytes(), runs.tobytes() + idle.tobytes()
        yield records.Batch(False, flushed, [], [], {}, *packed, BATCH_TICKS * THREADS, {}, {})


def peak_mb():
    # Unlike ru_maxrss, this does not carry over from the parent.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure(active):
    importlib.import_module("ynpd.server.daemon")
    empty_mb, buffer, spent_ns = peak_mb(), SampleBuffer(), 0
    for batch in batches(active):
        started = time.thread_time_ns()
        intake.feed(buffer, batch)
        spent_ns += time.thread_time_ns() - started
    return {
        "samples": buffer.summary().samples,
        "peak_mb": peak_mb(),
        "empty_mb": empty_mb,
        "batch_us": spent_ns / 1000 / (TICKS / BATCH_TICKS),
    }


if __name__ == "__main__":
    print(json.dumps(measure(int(sys.argv[1]))))
