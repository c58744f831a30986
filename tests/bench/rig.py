"""Starts targets and profilers for the benchmarks, and measures what a profiler costs."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests import interpreters

TARGETS = Path(__file__).parents[1] / "targets"
YNP = Path(sys.executable).with_name("ynp")


def interpreter(version):
    return (interpreters.find(version) or sys.exit(f"Python {version} is not installed.")).path


def tool(name):
    return shutil.which(name) or sys.exit(f"{name} is not on PATH. Run `make tools`.")


@contextlib.contextmanager
def target(version, script, *args):
    command = [interpreter(version), TARGETS / script, *map(str, args)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def cpu_seconds(pid):
    """The CPU time of a process and its descendants, to the nanosecond."""
    family = [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    return sum(time.clock_gettime(~member << 3 | 2) for member in family)  # CPUCLOCK_SCHED


@dataclass(frozen=True)
class Recorded:
    load: float  # the profiler's share of a core, after its start and before its end
    stacks: Counter


def _command(profiler, version, pid, hz, seconds, out):
    if profiler == "tachyon":
        options = f"-m profiling.sampling attach -a -r {hz} -d {seconds} --collapsed {pid} -o"
        return [interpreter(version), *options.split(), out]
    if profiler == "austin":
        return [tool("austin"), *f"-p {pid} -i {10**6 // hz} -x {seconds} -o".split(), out]
    if profiler == "py-spy":  # it stops the target, so its stacks are the truth
        return [tool("py-spy"), *f"record -p {pid} -r {hz} -d {seconds} -f raw -i -o".split(), out]
    return [YNP, *f"record {pid} -r {hz} -d {seconds} -f collapsed -o".split(), out]


def record(profiler, version, pid, *options, hz=1000, seconds=4):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        command = [*_command(profiler, version, pid, hz, seconds, out), *options]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
            time.sleep(1.5)
            started, before = time.monotonic(), cpu_seconds(run.pid)
            time.sleep(seconds - 2)
            load = (cpu_seconds(run.pid) - before) / (time.monotonic() - started)
            complaint = run.communicate()[1]
        if not out.exists():
            sys.exit(f"{profiler} recorded nothing: {complaint.decode()}")
        stacks = Counter()
        for line in out.read_text(errors="replace").splitlines():
            stack, _, number = line.rpartition(" ")
            if stack and not stack.startswith("#"):
                stacks[stack] += 1 if profiler == "austin" else int(number)  # Austin's is a time
        return Recorded(load, stacks)


@contextlib.contextmanager
def daemon(state, *options):
    """Give a running daemon's process and its address."""
    command = [YNP.with_name("ynpd"), f"state_dir={state}", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            if not any("listening on" in line for line in process.stderr):
                sys.exit("The daemon did not start.")
            threading.Thread(target=process.stderr.buffer.raw.readall, daemon=True).start()
            yield process, f"unix:{state}/ynpd.sock"
        finally:
            process.kill()
