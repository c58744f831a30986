"""A real interpreter that builds objects on request."""

import contextlib
import functools
import json
import os

import pytest

from tests.attach.staging import running
from ynp_attach.cpython.layouts import candidates
from ynp_attach.process.memory import ProcessMemory, read_int


class Console:
    def __init__(self, process, python, memory):
        self.process = process
        self.python = python
        self.memory = memory
        self.run("import sys")
        self.version = tuple(self.value("sys.version_info[:3]"))
        self.runtime = self.value("runtime")
        self.layout = candidates(self.version, python.free_threaded, memory, self.runtime)[0]
        self.interpreter = read_int(memory, self.value("tstate") + self.layout.tstate_interp)

    def run(self, code):
        print(json.dumps(code), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def value(self, expression):
        return self.run(f"result = {expression}")

    def address(self, expression):
        """Evaluate an expression, and keep its value alive."""
        return self.run(f"kept = {expression}, globals().get('kept'); result = id(kept[0])")


def memory_of(process):
    return contextlib.closing(ProcessMemory(os.open(f"/proc/{process.pid}/mem", os.O_RDONLY)))


@contextlib.contextmanager
def console_of(python):
    with running("console.py", python) as process, memory_of(process) as memory:
        yield Console(process, python, memory)


@pytest.fixture
def open_memory():
    with contextlib.ExitStack() as stack:
        yield lambda process: stack.enter_context(memory_of(process))


@pytest.fixture(scope="module")
def consoles():
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda python: stack.enter_context(console_of(python)))


@pytest.fixture
def console(consoles, python):
    """The tests of a file share it, so they leave its threads and sys.modules alone."""
    return consoles(python)


@pytest.fixture
def own_console(python):
    with console_of(python) as console:
        yield console
