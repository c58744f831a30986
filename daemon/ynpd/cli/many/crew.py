"""Runs a worker for each host, and gives up those that stay silent."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import ynp
from ynp.hosts import Hosts
from ynpd.cli import wording
from ynpd.cli.many.line import Line
from ynpd.cli.many.pace import Pace
from ynpd.cli.many.plan import Plan
from ynpd.cli.many.worker import LEASE_SECONDS, Worker

_LOOK_SECONDS = 0.1
_TIDYING_SECONDS = 10.0


@dataclass(frozen=True, slots=True)
class Outcome:
    files: list[Path]
    problems: list[ynp.Error]


class Crew:
    def __init__(self, hosts: Hosts, plan: Plan, folder: Path) -> None:
        self.pace = Pace(len(hosts.names))
        self.outcomes = {
            name: Outcome(
                [], [ynp.Unavailable("It is not on the broker.", "`ynp hosts` lists them.")]
            )
            for name in hosts.absent
        }
        self._hosts, self._plan = hosts, plan
        self._workers = []
        for name in hosts.names:
            (own := folder / name).mkdir()
            self._workers.append(Worker(name, Line(hosts, name, self.pace), plan, self.pace, own))
        self._silent: set[str] = set()
        self._stopped_at = math.inf
        self._broker_seen = self._outage_end = time.monotonic()

    def start(self) -> None:
        for worker in self._workers:
            worker.start()

    def stop(self) -> None:
        self._stopped_at = min(self._stopped_at, time.monotonic())
        self.pace.stop()

    def wait(self) -> None:
        """Until every host has an outcome."""
        while awaited := self._awaited():
            awaited[0].done.wait(_LOOK_SECONDS)
            now = time.monotonic()
            if self._hosts.broker_is_up:
                self._broker_seen = now
            elif now - self._broker_seen < LEASE_SECONDS:  # the silence is not the hosts'
                self._outage_end = now
            for worker in awaited:
                needed_from = min(worker.needed_from, self._stopped_at)
                silent_since = max(worker.line.silent_since or now, needed_from, self._outage_end)
                if worker.done.is_set():
                    self.outcomes[worker.name] = _outcome(worker)
                elif now - silent_since > self._plan.wait:
                    self._give_up(worker, f"It did not answer for {self._plan.wait:g} s.")

    def give_up_the_rest(self) -> None:
        for worker in self._awaited():
            if worker.done.is_set():
                self.outcomes[worker.name] = _outcome(worker)
            else:
                self._give_up(worker, "It had not finished when ynp was interrupted.")

    def tidy_up(self, saved: bool) -> None:
        """A host that cannot be reached now ends our sessions by itself."""
        reachable = [w for w in self._workers if w.sessions and w.name not in self._silent]
        for worker in reachable:
            worker.tidy_up(saved)
        deadline = time.monotonic() + _TIDYING_SECONDS + self.pace.period
        for worker in reachable:
            worker.done.wait(deadline - time.monotonic())
        for worker in self._workers:
            worker.line.give_up()

    def _awaited(self) -> list[Worker]:
        return [worker for worker in self._workers if worker.name not in self.outcomes]

    def _give_up(self, worker: Worker, cause: str) -> None:
        if left := [id for id in list(worker.sessions) if id not in worker.files]:
            cause += f" If its daemon lives, it keeps what it recorded: {wording.some(left)}."
        remedy = f"Look with `ynp --connect {worker.line.address} sessions`, or raise --wait."
        self._silent.add(worker.name)
        self.outcomes[worker.name] = _outcome(worker, [ynp.Unavailable(cause, remedy)])
        worker.line.give_up()


def _outcome(worker: Worker, first: Iterable[ynp.Error] = ()) -> Outcome:
    return Outcome(list(worker.files.values()), [*first, *worker.problems])
