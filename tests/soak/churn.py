"""Sends visits and targets at a daemon within a CPU budget, and brings it to rest."""

import itertools
import random
import time
from contextlib import suppress

import psutil

import ynp
from tests.soak.flatness import Reading, read
from tests.soak.stage import ROUTES
from tests.soak.visits import VISITS
from tests.waiting import until
from tests.ynpd.server.harness import tell

_MAX_TARGETS = 4


class Churn:
    """One target, the resident, is sampled from start to end: a session may leak while it lives."""

    def __init__(self, stage, pythons, seed):
        self._stage, self._pythons, self._chance = stage, pythons, random.Random(seed)
        self._visits = itertools.cycle(self._chance.sample(VISITS, len(VISITS)))
        self._problems = []
        self._resident = stage.launch(pythons[-1], by_rule=True)
        with stage.connect("socket") as client:
            until(client.sessions)[0].start(rate=20)
            self._session_id = client.sessions()[0].id

    def visit(self, visit, route):
        stage, chance = self._stage, self._chance
        target = stage.launch(chance.choice(self._pythons), by_rule=chance.random() < 0.7)
        try:
            with stage.connect(route) as client:
                visit(stage, client, target, chance)
            stage.tally[f"visits to {visit.__name__.replace('_', ' ')}"] += 1
        except ynp.Error as error:
            self._problems.append(f"{visit.__name__} by {route}, on {target.args[0]}: {error}")
        if not tell(target, "fork"):
            self._problems.append(f"{visit.__name__} ended its target, {target.args[0]}.")
            stage.end(target)
        if len(stage.targets) > _MAX_TARGETS:
            oldest = stage.targets[1]
            if last_words := chance.choice(["exit", "leave", None]):
                tell(oldest, last_words)
            stage.end(oldest)

    def run(self, seconds, cores):
        """Visit for this long, with pauses that hold all processes together to `cores`."""
        began, spent = time.monotonic(), cpu_seconds()
        while time.monotonic() < began + seconds:
            self.visit(next(self._visits), self._chance.choice(ROUTES))
            time.sleep(max(0, began + (cpu_seconds() - spent) / cores - time.monotonic()))

    def rest(self, seconds):
        """End the targets, let their sessions expire, and read the lowest of each figure."""
        stage = self._stage
        stage.end_targets(keep=self._resident)
        with stage.connect("socket") as client:
            client.session(self._session_id).clear()  # sampling is kept until buffer_limit
            until(lambda: len(client.sessions()) == 1 or time.sleep(0.2))
        stage.count_pushes()
        readings, deadline = [], time.monotonic() + seconds
        while not readings or time.monotonic() < deadline:
            time.sleep(0.05)
            readings.append(read(stage.daemon.process.pid))
        return Reading(*map(min, zip(*readings, strict=True)))

    def problems(self):
        stage = self._stage
        faults = [f"A push was malformed: {fault!r}" for fault in stage.collector.faults]
        logged = stage.daemon.lines if stage.daemon.said("Traceback") else []
        return self._problems + faults + logged


def cpu_seconds():
    """Of this process and all its descendants, living or waited for."""
    total = 0
    for process in psutil.Process(), *psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
