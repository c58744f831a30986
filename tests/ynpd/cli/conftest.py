"""Ways to run `ynp`: quickly in this process, or as a user does."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.waiting import until
from ynp import connect
from ynpd.cli import application
from ynpd.server.embedded import Embedded

YNP = Path(sys.executable).with_name("ynp")


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    monkeypatch.setenv("YNP_ADDRESS", "embedded")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def daemon(_isolated, monkeypatch):
    with Embedded() as running:
        monkeypatch.setenv("YNP_ADDRESS", running.address)
        yield running


@pytest.fixture
def ynp(capfd):
    """Run a command in this process, and check its exit status and the form of its error.

    Its standard error is kept as `ynp.err`. `record -- COMMAND` forks, so it needs `start_ynp`.
    """

    def run(*arguments, status=0):
        caught = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
        try:
            returned = application.run([str(argument) for argument in arguments])
        finally:
            for number, handler in caught.items():
                signal.signal(number, handler)
        out, run.err = capfd.readouterr()
        assert returned == status, run.err
        if status:
            assert not out
            assert run.err.startswith("ynp: ") and len(run.err.splitlines()) <= 2
            assert "Unexpected" not in run.err
        return run.err if status else out

    return run


@pytest.fixture
def start_ynp(spawn):
    """Start the installed command, in a process group of its own."""

    def start(*arguments, **options):
        return spawn(YNP, *map(str, arguments), **{"stderr": subprocess.PIPE} | options)

    return start


@pytest.fixture
def await_sampling(daemon):
    """Return the session that a `ynp record` began, once it has sampled."""
    with connect(daemon.address) as client:

        def sampling():
            roots = (each for each in client.sessions() if not each.info.parent_id)
            return next((each for each in roots if each.info.recordings[0].samples), None)

        yield lambda: until(sampling)


@pytest.fixture
def record_until(ynp, await_sampling):
    """Run `ynp record` until its session has seen enough, however slow the machine is."""

    def stop(enough):
        session = await_sampling()
        try:
            until(lambda: enough(session))
        finally:
            session.stop()

    def run(enough, *arguments):
        with ThreadPoolExecutor(1) as pool:
            stopped = pool.submit(stop, enough)
            printed = ynp("record", *arguments)
            stopped.result()
        return printed

    return run
