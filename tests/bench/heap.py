"""`ynp heap` on 2 and 20 million objects: its pause beside guppy3's, its time and its memory."""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import networkx
import psutil

from tests.bench import rig
from tests.ynpd.analysis.heap.test_dominators import edges_of, random_graph
from ynpd.analysis.heap.build import build_heap

SMALL, LARGE, ROUNDS = 2_000_000, 20_000_000, 3
GRAPHS = 500
PAUSE_BAR = 0.25  # of guppy3's time
SECONDS_BAR = 20
MEMORY_BAR = 2  # times the target's RSS
SIZE_BAR = 0.05
GROWTH_BAR = 1.5  # cost per object of the large heap, over that of the small


@dataclass(frozen=True)
class Capture:
    objects: int
    rss: int
    pause: float  # as reported
    gap: float  # as a thread of the target felt it
    seconds: float
    peak: int
    file_bytes: int


@contextlib.contextmanager
def warehouse(objects):
    """It runs on our own interpreter, which has guppy3."""
    command = [sys.executable, rig.TARGETS / "warehouse.py", str(objects)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def ask(process, request):
    process.stdin.write(f"{request}\n".encode())
    process.stdin.flush()
    return json.loads(process.stdout.readline())


def family_peak(pid):
    """The sum of the highest RSS so far of each live process, so no spike falls between looks."""
    peaks = {}
    with contextlib.suppress(psutil.Error, OSError):
        for member in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            status = Path(f"/proc/{member.pid}/status").read_text()
            # Between vfork and exec a child shows its parent's memory, at the same addresses.
            stack = Path(f"/proc/{member.pid}/stat").read_text().rpartition(")")[2].split()[25]
            if found := re.search(r"VmHWM:\s*(\d+)", status):
                peaks[member.pid if stack == "0" else stack] = int(found[1]) * 1024
    return sum(peaks.values())


def capture(process, file):
    file.unlink(missing_ok=True)
    command = [rig.YNP, "heap", str(process.pid), "-o", file, "--json", "-O", "max_pause=60s"]
    rss, peak = psutil.Process(process.pid).memory_info().rss, 0
    ask(process, "gap")
    with tempfile.TemporaryFile() as out:
        started = time.monotonic()
        with subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE, text=True) as ynp:
            while ynp.poll() is None:
                peak = max(peak, family_peak(ynp.pid))
                time.sleep(0.02)
            seconds = time.monotonic() - started
            if ynp.returncode:
                sys.exit(f"ynp heap failed: {ynp.stderr.read()}")
        out.seek(0)
        summary = json.load(out)["heap"]
    objects, pause = int(summary["objects"]), int(summary["pause_ns"]) / 1e9
    return Capture(objects, rss, pause, ask(process, "gap"), seconds, peak, file.stat().st_size)


def typical(process, file):
    """The median of each figure."""
    rounds = [vars(capture(process, file)).values() for _ in range(ROUNDS)]
    return Capture(*map(median, zip(*rounds, strict=True)))


def truth(process, file):
    command = [rig.YNP, "report", file, "--view", "classes", "--json"]
    rows = json.loads(subprocess.check_output(command))["rows"]
    for name, (own_count, own_size) in ask(process, "own").items():
        [row] = [row for row in rows if (row["module"], row["name"]) == ("__main__", name)]
        count, size = int(row["count"]), int(row["shallow_bytes"])
        yield (
            count == own_count and abs(size / own_size - 1) <= SIZE_BAR,
            f"{count:,} of {name}, and the target counts {own_count:,}; "
            f"{size / own_size:.1%} of sys.getsizeof (bar: within {SIZE_BAR:.0%})",
        )


def dominators():
    agreed = 0
    for seed in range(GRAPHS):
        heap = build_heap(random_graph(seed))
        graph = networkx.DiGraph(edges_of(heap.nodes.edges_end, heap.edges.target))
        expected = networkx.immediate_dominators(graph, 0) | {0: 0}
        agreed += dict(enumerate(heap.nodes.dominator.tolist())) == expected
    return agreed == GRAPHS, f"dominators agree with networkx on {agreed} of {GRAPHS} random graphs"


def memory(taken):
    return (
        taken.peak < MEMORY_BAR * taken.rss,
        f"{taken.objects:,} objects: peak {taken.peak / 1e6:.0f} MB in all its processes, "
        f"{taken.peak / taken.rss:.2f} times the target's {taken.rss / 1e6:.0f} MB "
        f"(bar {MEMORY_BAR}); the file has {taken.file_bytes / 1e6:.0f} MB",
    )


def run():
    yield dominators()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "heap.ynp")
        with warehouse(SMALL) as process:
            small = typical(process, file)
            yield from truth(process, file)
            guppy = median(ask(process, "guppy") for _ in range(ROUNDS))  # last: it adds to the RSS
        share = max(small.pause, small.gap) / guppy
        yield (
            share <= PAUSE_BAR,
            f"{small.objects:,} objects: paused {small.pause:.3f} s ({small.gap:.3f} s as the "
            f"target felt it), {share:.2f} of guppy3's {guppy:.2f} s (bar {PAUSE_BAR})",
        )
        yield (
            small.seconds < SECONDS_BAR,
            f"{small.objects:,} objects: capture to report {small.seconds:.1f} s "
            f"(bar {SECONDS_BAR})",
        )
        yield memory(small)
        with warehouse(LARGE) as process:
            large = typical(process, file)
        growth = large.seconds / large.objects / (small.seconds / small.objects)
        yield (
            growth <= GROWTH_BAR,
            f"{large.objects:,} objects: capture to report {large.seconds:.1f} s, {growth:.2f} "
            f"times as much per object (bar {GROWTH_BAR}); paused {large.pause:.2f} s",
        )
        yield memory(large)
