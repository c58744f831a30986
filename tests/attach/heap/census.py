"""Steers tests/targets/census.py, and copies its memory from within the test's process."""

import ast
import contextlib
import ctypes

from tests.attach.staging import running, send
from ynp_attach.heap.copying.copy import copy_memory
from ynp_attach.heap.roots import find_roots
from ynp_attach.target import Target

LONG = 60  # seconds of pause, which a loaded machine may need
_PR_SET_DUMPABLE = 4


class Census:
    def __init__(self, process, tmpdir):
        self.process, self.tmpdir = process, tmpdir

    def do(self, expression):
        send(self.process, expression)
        answer = self.process.stdout.readline()
        assert answer, f"the target failed at {expression}"
        return answer

    def value(self, expression):
        return ast.literal_eval(self.do(expression))

    @contextlib.contextmanager
    def target(self):
        try:
            with Target.open(self.process.pid) as target:
                yield target
        finally:  # a copy leaves the process that took it not dumpable
            ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))

    @contextlib.contextmanager
    def copy(self):
        with self.target() as target, copy_memory(target, max_pause=LONG, tmpdir=self.tmpdir) as c:
            yield c, target.runtime

    def roots(self):
        with self.copy() as (copy, runtime):
            return find_roots(copy, runtime, self.process.pid)


@contextlib.contextmanager
def crowded(python, tmpdir):
    """A target with a thread that holds objects, frozen ones, and those of a thread that ended."""
    with running("census.py", python) as process:
        census = Census(process, tmpdir)
        census.do("gc.disable(), [Ring() for _ in range(123)] and None")
        census.do("abandon(), settled(hold, name='holder'), gc.freeze()")
        yield census
