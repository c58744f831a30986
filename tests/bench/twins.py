"""Compares a target's CPU time with that of an untouched twin, on a machine whose speed drifts.

The two take short turns on one CPU, so that a drift slows both. Two processes also differ by a few
percent for life, by where their memory lies. So each pair is compared before the agent comes, too,
and what remains of that is averaged over several pairs.
"""

import contextlib
import math
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median, stdev

from tests.attach.agent.hosting import load_while_reading
from tests.bench import rig
from tests.waiting import until
from ynp_attach.agent.loader import Loading
from ynp_attach.target import Target

FEWEST_PAIRS, MOST_PAIRS = 8, 32
STUDENT_95 = 2.365  # for the mean of the fewest, and on the safe side for more
WANTED_ERROR = 0.01  # of the figure "after"
ROUGH, FINE = 0.06, 0.5  # seconds of turns
FEWEST_TURNS = 8
STOPPED_BAR = 1.02


class Host:
    """A process that has imported a script of tests/targets, and runs the lines it is sent."""

    def __init__(self, process, script):
        self.process = process
        process.stdout.readline()
        self.run(f"import sys; sys.path.insert(0, {str(rig.TARGETS)!r}); from {script} import *")

    def run(self, line):
        print(line, file=self.process.stdin, flush=True)
        return "".join(iter(self._line, "done\n"))

    def _line(self):
        line = self.process.stdout.readline()
        assert line, "the target has ended"
        return line

    def seconds(self, work, timer="timed"):
        return float(self.run(f"print({timer}({work}))"))


class Pair:
    def __init__(self, stack, python, script):
        command = [python, rig.TARGETS / "agent_host.py"]
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        options["env"] = os.environ | {"PYTHONHASHSEED": "0"}
        self._stack, hosts = stack, []
        for _ in range(2):
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            os.sched_setaffinity(process.pid, [max(os.sched_getaffinity(0))])
            hosts.append(Host(process, script))
        self.target, self.twin = hosts
        self._untouched = {}

    def calibrate(self, work, seconds):
        """Call it before `load`, for each work that is to be compared."""
        self._untouched[work] = self._ratio(work, seconds, "timed")

    def load(self):
        process = self.target.process
        self.link = load_while_reading(process, Loading(Target.open(process.pid), 30))
        self._stack.callback(self.link.close)
        self.link.ready.result(30)

    @contextlib.contextmanager
    def recording(self, kind, plan):
        self.link.start(kind, plan).result(30)
        yield
        self.link.stop(kind).result(30)

    def dismiss(self):
        """As the daemon does at the last stop. While the agent's thread shares the table of
        descriptors, the kernel counts references in each call that takes one."""
        self.link.close()
        until(lambda: len(list(Path(f"/proc/{self.target.process.pid}/task").iterdir())) == 1)

    def slowdown(self, work, seconds, timer="timed"):
        """The target's time, under `timer`, as a multiple of its time when it was untouched."""
        return self._ratio(work, seconds, timer) / self._untouched[work]

    def _ratio(self, work, seconds, timer):
        """They alternate strictly, so that each finds the caches as the other has left them."""
        ratios, end = [], time.monotonic() + seconds
        before = self.twin.seconds(work)
        while len(ratios) < FEWEST_TURNS or time.monotonic() < end:
            between, after = self.target.seconds(work, timer), self.twin.seconds(work)
            ratios.append(between / math.sqrt(before * after))
            before = after
        return median(ratios)


@dataclass(frozen=True)
class Figure:
    mean: float
    error: float  # half of the 95% confidence interval

    def __format__(self, spec):
        return f"{self.mean:{spec}} ± {self.error:{spec}}"


def over_pairs(python, script, measure):
    """`measure` takes a new pair and returns figures by name. This returns their means.

    Only the spread of "after" decides how many pairs there are, never its side of the bar.
    """
    results = []
    while len(results) < FEWEST_PAIRS or (
        len(results) < MOST_PAIRS and _figure(results, "after").error > WANTED_ERROR
    ):
        with contextlib.ExitStack() as stack:
            results.append(measure(Pair(stack, python, script)))
    return {name: _figure(results, name) for name in results[0]}


def _figure(results, name):
    values = [result[name] for result in results]
    return Figure(fmean(values), STUDENT_95 * stdev(values) / math.sqrt(len(values)))


def after_stopping(what, figure):
    """A run that was too noisy to show that the bar holds has not held it."""
    held = figure.mean + figure.error <= STOPPED_BAR
    doubt = "" if held or figure.mean - figure.error > STOPPED_BAR else "; too noisy to tell"
    return held, f"{what}, after stopping: {figure:.3f} times (bar {STOPPED_BAR}){doubt}"
