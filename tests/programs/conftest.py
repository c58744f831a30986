"""Starts programs that we did not write, and plants faults in them."""

import pytest

from tests.programs.programs import Program
from tests.ynpd.cli.conftest import (  # noqa: F401
    _isolated,
    await_sampling,
    daemon,
    record_until,
    ynp,
)


@pytest.fixture(scope="module")
def idle():
    """The programs that have no fault now, by name. A framework is slow to start."""
    programs = {}
    yield programs
    for program in programs.values():
        program.kill()


@pytest.fixture
def plant(idle, tmp_path_factory):
    """Return a program once the fault of that name in faults.py is in place."""
    used = []

    def start(name, fault):
        used.append(program := idle.pop(name, None) or Program(name, tmp_path_factory.mktemp(name)))
        program.plant(fault)
        return program

    yield start
    for program in used:
        try:
            if program.mend():
                idle[program.name] = program
        finally:
            if program.name not in idle:
                program.kill()
