"""Fixtures for every test: the interpreters, and real programs to attach to."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests import interpreters

TARGETS = Path(__file__).parent / "targets"

# As `ynp` does at its start, which a command that is run in this process skips. gRPC reads it
# once, at its first use, and would otherwise log to standard error from its own threads.
os.environ["GRPC_VERBOSITY"] = "NONE"

# A script's background job ignores Ctrl-C, and would pass that on to every program in the tests.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_report_header():
    missing = [name for name in interpreters.SUPPORTED if not interpreters.find(name)]
    return f"interpreters missing: {', '.join(missing) or 'none'}"


@pytest.fixture(params=interpreters.SUPPORTED)
def python(request):
    """Each supported interpreter in turn."""
    return interpreters.require(request.param)


@pytest.fixture
def spawn():
    """Start a command, and end it and its descendants after the test."""
    started = []

    def start(*command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen(command, start_new_session=True, **pipes | options)
        started.append(process)
        return process

    yield start
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), process:
            pass


@pytest.fixture
def launch(spawn):
    """Start a program from tests/targets and wait for its first line, which is kept as `.ready`."""

    def start(script, *args, python=None, prefix=(), **options):
        path = python.path if python else sys.executable
        process = spawn(*prefix, path, TARGETS / script, *map(str, args), **options)
        process.ready = process.stdout.readline()
        assert process.ready, f"{script} ended before it was ready"
        return process

    return start
