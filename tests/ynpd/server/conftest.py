"""Real daemons, each with a state directory of its own."""

import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.ynpd.server.harness import YNPD, Remote


@contextmanager
def running(state, *options, prefix=()):
    command = [*prefix, YNPD, f"state_dir={state}", "listen=none", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = []
            while not (line := process.stderr.readline()).startswith("ynpd: listening on unix:"):
                assert line, said
                said.append(line)
            remote = Remote(line.rstrip("\n").partition("unix:")[2])
            remote.process, remote.folder = process, state / "snapshots"
            remote.state, remote.said = state, "".join(said)
            with remote.channel:
                yield remote
        finally:
            process.kill()


@pytest.fixture
def state():
    """Shorter than tmp_path, which may be too long to hold a socket."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def start_daemon(state):
    with ExitStack() as stack:
        yield lambda *options, **more: stack.enter_context(running(state, *options, **more))


@pytest.fixture(scope="session")
def tcp_daemon():
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), "listen=localhost", "port=0") as remote,
    ):
        yield remote


@pytest.fixture(scope="session")
def common_daemon():
    with tempfile.TemporaryDirectory() as folder, running(Path(folder)) as remote:
        yield remote


@pytest.fixture
def daemon(common_daemon):
    """One daemon for many tests, emptied after each."""
    yield common_daemon
    for session in common_daemon.sessions():
        common_daemon.detach(session, discard=True)
    common_daemon.await_analyses()
    for path in common_daemon.folder.iterdir():
        path.unlink()
