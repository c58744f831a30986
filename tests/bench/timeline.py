"""Whether the recorder's views are true, and how fast they answer for a full hour."""

import contextlib
import json
import statistics
import subprocess
import tempfile
import time
from datetime import UTC, datetime

import numpy as np

import ynp
from tests.bench import rig
from ynp.v1 import common_pb2
from ynpd.profile.model import Function, Profile, Runs, Samples, Thread, Ticks
from ynpd.profile.stacks import Stacks
from ynpd.profile.telemetry import COLUMNS, Telemetry
from ynpd.server.embedded import Embedded

BAR_CPU_ERROR, BAR_QUERY_MS = 0.05, 200
SECONDS = 15
HOUR_TICKS = 36_000


def run():
    with (
        tempfile.TemporaryDirectory() as state,
        rig.daemon(state, "listen=none") as (_, address),
        ynp.connect(address) as client,
    ):
        yield from _cpu(client)
        yield from _gil_wait(client)
        yield from _spikes(client)
    for threads in 20, 200:
        yield from _queries(threads, waking=2)


@contextlib.contextmanager
def _recorded(client, script, *args):
    """Give a session with default options, and a way to exchange a line with its target."""
    command = [rig.interpreter("3.13"), rig.TARGETS / script, *args]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:

        def ask(line=""):
            print(line, file=process.stdin, flush=True)
            return process.stdout.readline()

        try:
            process.stdout.readline()
            with client.attach(process.pid) as session:
                time.sleep(1)
                yield session, ask
        finally:
            process.kill()


def _cpu(client):
    with _recorded(client, "doings.py", "spin", "native", "shifts") as (session, ask):
        before, start = json.loads(ask()), datetime.now(UTC)
        time.sleep(SECONDS / 3)
        session.sample(SECONDS / 3)  # so that the range holds two splices
        time.sleep(SECONDS / 3)
        after, end = json.loads(ask()), datetime.now(UTC)
        time.sleep(0.5)
        shown = {row.name: row.cpu_ns for row in session.threads(start=start, end=end).rows}
    errors = {name: shown[name] / (after[name] - before[name]) - 1 for name in after}
    yield (
        all(abs(error) < BAR_CPU_ERROR for error in errors.values()),
        "CPU time against the thread's own clock: "
        + ", ".join(f"{name} {error:+.1%}" for name, error in errors.items())
        + f" (bar {BAR_CPU_ERROR:.0%})",
    )


def _gil_wait(client):
    with _recorded(client, "doings.py", "spin1", "spin2", "sleep") as (session, _):
        time.sleep(SECONDS)
        rows = session.threads(start="+1s", threads=["spin?", "sleep"]).rows
    share = {row.name: row.gil_wait_ns / row.wall_ns for row in rows}
    yield (
        abs(share["spin1"] - 0.5) < 0.15
        and abs(share["spin2"] - 0.5) < 0.15
        and not share["sleep"],
        "GIL wait: " + ", ".join(f"{name} {share[name]:.0%}" for name in sorted(share)),
    )


def _spikes(client):
    names, found = ["parse", "render", "compress"] * 2, 0
    with _recorded(client, "spikes.py") as (session, ask):
        for name in names:
            ask(name)
            time.sleep(1.3)
        reply = session.timeline()
        hot = np.array(reply.rows[0].hot_buckets, int)
        spikes = np.split(hot, np.flatnonzero(np.diff(hot) * reply.bucket_ns > 0.7e9) + 1)
        for name, buckets in zip(names, spikes, strict=False):
            start, end = (
                datetime.fromtimestamp((reply.start_time.ToNanoseconds() + ns) / 1e9, UTC)
                for ns in (buckets[[0, -1]] + [0, 1]) * reply.bucket_ns
            )
            rows = session.tree(start=start, end=end).rows
            found += any(row.name == name and row.total_cpu_ns > 0.8e9 for row in rows)
    yield (
        found == len(spikes) == len(names),
        f"spikes of 1 s found from the timeline, with their function: {found} of {len(names)}",
    )


def _queries(threads, waking):
    with (
        Embedded() as daemon,
        ynp.connect(daemon.address) as client,
        rig.target("3.13", "service.py") as process,
    ):
        session = client.attach(process.pid, ["telemetry_limit=2h", f"dead_thread_limit={threads}"])
        session.stop("recorder")
        daemon._host.registry.get(session.id).holdings.load(hour(threads, waking))
        session.start("recorder")
        session.sample(1)
        queries = {
            "threads": session.threads,
            "timeline": session.timeline,
            "stacks": lambda: session.stacks("-30m"),
            "tree": lambda: session.tree(start="-2h"),
            "grid": lambda: session.grid(start="-2h", clock="cpu"),
            "telemetry": session.telemetry,
            "frozen": session.frozen,
        }
        if session.threads().coverage.samples < threads * HOUR_TICKS:
            raise RuntimeError("The session does not hold the hour.")
        taken = {name: _milliseconds(query) for name, query in queries.items()}
    yield (
        max(taken.values()) < BAR_QUERY_MS,
        f"an hour of {threads} threads, {waking} waking: "
        + ", ".join(f"{name} {ms:.0f}" for name, ms in taken.items())
        + f" ms (bar {BAR_QUERY_MS})",
    )


def _milliseconds(query):
    times = []
    for _ in range(5):
        started = time.perf_counter()
        query()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def hour(threads, waking):
    """The hour that has just ended. A waking thread differs, and uses CPU time, at every tick."""
    random = np.random.default_rng(1)
    times = time.time_ns() - 10**9 - np.arange(HOUR_TICKS)[::-1] * 10**8
    size = 2000
    parent = (random.random(size) * np.arange(size)).astype(np.int32)
    parent[0] = -1
    stacks = Stacks(parent, np.arange(size, dtype=np.int32) % 500, np.ones(size, np.int32))

    def runs(thread, step, count, state, cpu_ns):
        first = np.arange(0, HOUR_TICKS, step)
        stack = random.integers(0, size, len(first)) * bool(count)
        return np.broadcast_arrays(first, count, thread, stack, state, state == 1, cpu_ns)

    parts = [runs(n, 600, 600, common_pb2.THREAD_STATE_LOCK, 0) for n in range(waking, threads)]
    for n in range(waking):
        state = random.choice([1, common_pb2.THREAD_STATE_SLEEP], HOUR_TICKS)
        parts += [runs(n, 1, 1, state, (state == 1) * 10**7), runs(n, 1, 0, 0, 10**6)]
    types = *[np.int32] * 4, np.uint8, np.bool_, np.int64
    samples = Samples(
        tuple(Thread(n + 1, 1, f"thread-{n}") for n in range(threads)),
        tuple(Function(f"function_{n}", "app", "app.py", n) for n in range(500)),
        stacks,
        Ticks(times, np.full(HOUR_TICKS, 10**8)),
        Runs(*(c.astype(t) for c, t in zip(np.concatenate(parts, axis=1), types, strict=True))),
        common_pb2.CLOCK_WALL,
        common_pb2.SamplingHealth(requested_rate_hz=10),
    )
    columns = {name: random.integers(1, 10**9, 3600) for name in COLUMNS}
    columns |= {"time_ns": times[9::10], "span_ns": np.full(3600, 10**9)}
    columns["process"] = np.zeros(3600, np.int64)
    return Profile((), {common_pb2.RECORDING_RECORDER: samples}, Telemetry(columns))
