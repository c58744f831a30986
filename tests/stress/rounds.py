"""Rounds of load, start, stop and detach, by a real daemon, over targets of every shape."""

import contextlib
import itertools
import math
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

import ynp
from tests.conftest import TARGETS

SHAPES = ("busy", "idle", "threaded", "forking", "exiting")
PATIENCE_SECONDS = 60
WARM_ROUNDS = 6
MAX_GROWTH_PER_ROUND = 32 << 10
GROWTH_ALLOWANCE = 2 << 20  # malloc and pymalloc grow in steps
SETTINGS = {
    "tracing": [{"mode": "full"}, {"mode": "dynamic"}, {"mode": "full", "clock": "cpu"}],
    "alloc": [{"each": 1}, {"each": 100}, {"count_only": True}],
    "exceptions": [{}],
    "probes": [{"probes": [("on", "*")]}],
}


class Daemon:
    def __init__(self, state):
        self.socket = Path(tempfile.mkdtemp(dir=state), "socket")
        options = "listen=none", f"state_dir={self.socket.parent}", f"socket={self.socket}"
        command = [Path(sys.executable).with_name("ynpd"), *options]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        wait_for(self.socket.exists, "the daemon did not start")

    def kill(self):
        self.process.kill()
        self.process.wait()


class Subject:
    """A target of one shape. One that has exited is followed by another."""

    def __init__(self, python, shape, tally, problems):
        self.python, self.shape, self.tally, self.problems = python, shape, tally, problems
        self.process = None

    def complain(self, what):
        self.problems.append(f"{self.python.name} {self.shape}: {what}")

    def start(self):
        if not self.process:
            # Most shapes would use any CPU that they get, and leave the daemon little.
            command = ["nice", self.python.path, TARGETS / "agent_rounds.py", self.shape]
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            self.process = subprocess.Popen(command, text=True, process_group=0, **pipes)
            assert self.process.stdout.readline() == "ready\n"
            self.sizes = []

    def round(self, daemon, rng, doomed):
        """`doomed` says that the daemon will be killed, at a moment that we do not know."""
        exits = self.shape == "exiting"
        names = rng.sample(list(SETTINGS), len(SETTINGS))
        exit_at = rng.choice([names[0], rng.choice(names)]) if exits else None
        lasting = 0.6 if exit_at == names[0] else 0.02  # the first start has to load the agent
        try:
            with ynp.connect(f"unix:{daemon.socket}") as client, contextlib.ExitStack() as stack:
                session = client.attach(self.process.pid)
                stack.callback(session.detach, discard=True)
                for name in names:
                    if name == exit_at:
                        print(rng.uniform(0, lasting), file=self.process.stdin, flush=True)
                    session.start(name, **rng.choice(SETTINGS[name]))
                    session.wait_started(name)
                time.sleep(rng.uniform(0, 0.05))
                if doomed:
                    daemon.process.wait(PATIENCE_SECONDS)
                for name in rng.sample(names, rng.randint(0, len(names))):
                    session.stop(name)
            self.tally["rounds that ran to their end"] += 1
        except ynp.Error as error:
            if not (doomed or exits):
                self.complain(f"{error.cause} {error.remedy}")
        self.tally["rounds"] += 1
        if exits or self.process.poll() is not None:
            self.finish()
        elif not doomed:
            self.measure()

    def measure(self):
        process = psutil.Process(self.process.pid)
        maps = Path(f"/proc/{process.pid}/maps")
        wait_for(lambda: "ynp-agent" not in maps.read_text(), f"the agent stays in {self.shape}")
        memory = process.memory_info()
        self.sizes.append(memory.rss - memory.shared)

    def finish(self):
        if not self.process:
            return
        try:
            out, err = self.process.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()
            self.complain("it hangs")
            return
        if (out, err, self.process.returncode) != ("done\n", "", 0):
            self.complain(f"status {self.process.returncode}, output {out!r}, errors {err!r}")
        warm = self.sizes[WARM_ROUNDS:]
        if warm and warm[-1] - warm[0] > GROWTH_ALLOWANCE + MAX_GROWTH_PER_ROUND * len(warm):
            self.complain(f"it grew by {(warm[-1] - warm[0]) >> 10} KiB in {len(warm)} rounds")
        self.process = None

    def kill(self):
        if self.process:
            with self.process, contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process = None


def wait_for(condition, failure):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, failure
        time.sleep(0.01)


def stress(pythons, rounds, seed, kill_every, jobs=1):
    """Return what was done, and what went wrong. Each job has a daemon and an interpreter."""
    waves = math.ceil(rounds / len(SHAPES) / len(pythons))
    kills = [wave * len(SHAPES) // kill_every for wave in range(waves * len(pythons) + 1)]
    dooms = [after > before for before, after in itertools.pairwise(kills)]

    def job(number):
        mine = dooms[number * waves : (number + 1) * waves]
        return stress_one(pythons[number], mine, random.Random(f"{seed} {number}"))

    with ThreadPoolExecutor(jobs) as pool:
        tallies, problems = zip(*pool.map(job, range(len(pythons))), strict=True)
    return sum(tallies, Counter()), list(itertools.chain(*problems))


def stress_one(python, dooms, rng):
    """A wave has one round of each shape, all at once. `dooms` says which end the daemon."""
    tally, problems = Counter(), []
    with contextlib.ExitStack() as stack:
        state = stack.enter_context(tempfile.TemporaryDirectory(prefix="ynp-stress-"))
        pool = stack.enter_context(ThreadPoolExecutor(len(SHAPES)))
        daemon = Daemon(state)
        stack.callback(lambda: daemon.kill())
        subjects = [Subject(python, shape, tally, problems) for shape in SHAPES]
        for subject in subjects:
            stack.callback(subject.kill)
        for doomed in dooms:
            if daemon.process.returncode is not None:
                daemon = Daemon(state)
            for subject in subjects:
                subject.start()
            running = [
                pool.submit(subject.round, daemon, random.Random(rng.random()), doomed)
                for subject in subjects
            ]
            if doomed:
                time.sleep(rng.uniform(0, 1.5))
                daemon.kill()
                tally["kills of the daemon"] += 1
            for each in running:
                each.result(5 * PATIENCE_SECONDS)
        for subject in subjects:
            subject.finish()
    return tally, problems
