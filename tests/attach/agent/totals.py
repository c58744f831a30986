"""Adds up what the agent in a host records of one kind."""

from collections import Counter, defaultdict

import numpy as np

from ynp_attach.agent.records import AMOUNTS


class Totals:
    def __init__(self, host, kind, script):
        self.host, self.run, self._kind = host, host.run, kind
        self.rows = defaultdict(lambda: np.zeros(len(AMOUNTS[kind]), np.int64))
        self.lost, self.dropped = Counter(), set()
        host.use(script)

    def start(self, plan):
        self.host.start(self._kind, plan)

    def stop(self):
        self.host.stop(self._kind)

    def drain(self):
        """Fill `rows`, by thread and stack."""
        batch = self.host.drain()
        if rows := batch.rows.get(self._kind):
            for thread, stack, amounts in zip(rows.thread, rows.stack, rows.amounts, strict=True):
                self.rows[int(thread), self.host.stack(stack)] += amounts
        self.lost.update(batch.lost[self._kind])
        self.dropped |= {self.host.functions[number].name for number in batch.dropped}
        return self.rows

    def of(self, name):
        """The amounts of the stacks whose innermost frame has that name."""
        rows = [amounts for (_, stack), amounts in self.drain().items() if stack[0][0].name == name]
        sums = sum(rows, np.zeros(len(AMOUNTS[self._kind]), np.int64))
        return dict(zip(AMOUNTS[self._kind], sums.tolist(), strict=True))
