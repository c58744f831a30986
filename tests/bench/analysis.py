"""Opening and filtering a snapshot of 1,000,000 samples in 50,000 stacks, and ten times as many."""

import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

import ynp
from tests.bench import rig
from ynp.v1 import common_pb2
from ynpd.profile.model import Function, Profile, Runs, Samples, Thread, Ticks
from ynpd.profile.snapshot import write_snapshot
from ynpd.profile.stacks import Stacks
from ynpd.server.embedded import Embedded

SAMPLES, STACKS, FUNCTIONS, THREADS = 1_000_000, 50_000, 5000, 10
OWN_FRAMES = 3  # that a stack shares with no other; the rest branches off an earlier one
OPEN_SECONDS, OPEN_MB, CHANGE_SECONDS, GROWTH = 1.5, 400, 0.3, 12


def write(path, samples):
    """Every sample is a run of its own, which is the most that they can cost."""
    rng, size, ticks = np.random.default_rng(1), STACKS * OWN_FRAMES, samples // THREADS
    parent = np.arange(size, dtype=np.int32) - 1
    parent[OWN_FRAMES::OWN_FRAMES] = rng.integers(0, np.arange(OWN_FRAMES, size, OWN_FRAMES))
    function, line = (rng.integers(0, top, size, np.int32) for top in (FUNCTIONS, 500))
    number = np.arange(samples, dtype=np.int32)
    data = Samples(
        threads=tuple(Thread(100 + n, 1, f"worker-{n}") for n in range(THREADS)),
        functions=tuple(
            Function(f"f{n}", f"pkg{n % 20}.mod{n % 100}", f"/srv/mod{n % 100}.py", n)
            for n in range(FUNCTIONS)
        ),
        stacks=Stacks(parent, function, line),
        ticks=Ticks(time.time_ns() + 10**7 * np.arange(ticks), np.full(ticks, 10**7)),
        runs=Runs(
            first_tick=number // THREADS,
            count=np.ones(samples, np.int32),
            thread=number % THREADS,
            stack=(rng.permutation(number) % STACKS + 1) * OWN_FRAMES - 1,
            state=np.ones(samples, np.uint8),
            holds_gil=np.ones(samples, np.bool_),
            cpu_ns=rng.integers(0, 10**7, samples),
        ),
        clock=common_pb2.CLOCK_WALL,
        health=common_pb2.SamplingHealth(),
    )
    with path.open("wb") as file:
        process = common_pb2.Process(pid=100, app_name="bench")
        write_snapshot(Profile((process,), {common_pb2.RECORDING_SAMPLING: data}), file)


def report(path):
    """Return the seconds and the peak megabytes of `ynp report`."""
    command = [rig.YNP, "report", path]
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        peak = 0
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, *(int(kb) / 1000 for kb in re.findall(r"VmHWM:\s*(\d+)", status)), 0)
            time.sleep(0.01)
    assert not process.returncode
    return time.monotonic() - started, peak


def timed(source, **selectors):
    started = time.monotonic()
    source.grid(limit=30, **selectors)
    return time.monotonic() - started


def run():
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.ynp"), Path(folder, "large.ynp")
        write(small, SAMPLES)
        write(large, 10 * SAMPLES)
        seconds, megabytes = map(median, zip(*(report(small) for _ in range(3)), strict=True))
        yield (
            seconds < OPEN_SECONDS and megabytes < OPEN_MB,
            f"open and print the grid: {seconds:.2f} s (bar {OPEN_SECONDS}), "
            f"{megabytes:.0f} MB (bar {OPEN_MB})",
        )
        more_seconds, more_megabytes = report(large)
        yield (
            max(more_seconds / seconds, more_megabytes / megabytes) <= GROWTH,
            f"ten times the samples: {more_seconds / seconds:.1f} times the time and "
            f"{more_megabytes / megabytes:.1f} times the memory (bar {GROWTH})",
        )
        with Embedded() as daemon, ynp.connect(daemon.address) as client:
            source = client.source(daemon.open_file(small))
            timed(source)
            by_filter = median(timed(source, filters=[("exclude", f"pkg{n}")]) for n in range(5))
            by_range = median(timed(source, start=f"+{n + 1}s") for n in range(5))
        yield (
            max(by_filter, by_range) < CHANGE_SECONDS,
            f"change the filter: {by_filter:.2f} s; the range: {by_range:.2f} s "
            f"(bar {CHANGE_SECONDS})",
        )
