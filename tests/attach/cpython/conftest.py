"""A real interpreter that builds objects on request."""

import json
import os

import pytest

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


@pytest.fixture
def open_memory():
    opened = []

    def open_(process):
        opened.append(ProcessMemory(os.open(f"/proc/{process.pid}/mem", os.O_RDONLY)))
        return opened[-1]

    yield open_
    for memory in opened:
        memory.close()


@pytest.fixture
def console(launch, python, open_memory):
    process = launch("console.py", python=python)
    return Console(process, python, open_memory(process))
