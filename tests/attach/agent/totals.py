"""Adds up what an agent records of one kind, in a target that runs the lines it is sent."""

from collections import Counter, defaultdict

import numpy as np

from tests.attach.agent.hosting import hosted
from tests.conftest import TARGETS
from ynp_attach.agent.records import AMOUNTS


class Totals:
    def __init__(self, launch, python, kind, script):
        self.process, self.link = hosted(launch, python)
        self._kind, self.free_threaded = kind, python.free_threaded
        self._functions, self._stacks = [], []
        self.rows = defaultdict(lambda: np.zeros(len(AMOUNTS[kind]), np.int64))
        self.lost = Counter()
        self.run(f"import sys; sys.path.insert(0, {str(TARGETS)!r}); from {script} import *")

    def run(self, line):
        print(line, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def start(self, plan):
        self.link.start(self._kind, plan).result(30)

    def stop(self):
        self.link.stop(self._kind).result(30)

    def drain(self):
        """Fill `rows`, by thread and stack. A stack is functions and lines, innermost first."""
        batch = self.link.drain()
        self._functions += batch.functions
        for parent, function, line in batch.stacks:
            outer = self._stacks[parent] if parent >= 0 else ()
            self._stacks.append(((self._functions[function], line), *outer))
        if rows := batch.rows.get(self._kind):
            for thread, stack, amounts in zip(rows.thread, rows.stack, rows.amounts, strict=True):
                self.rows[int(thread), self._stacks[stack]] += amounts
        self.lost.update(batch.lost[self._kind])
        return self.rows

    def of(self, name):
        """The amounts of the stacks whose innermost frame has that name."""
        rows = [amounts for (_, stack), amounts in self.drain().items() if stack[0][0].name == name]
        sums = sum(rows, np.zeros(len(AMOUNTS[self._kind]), np.int64))
        return dict(zip(AMOUNTS[self._kind], sums.tolist(), strict=True))

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(30) == 0
        self.link.close()
