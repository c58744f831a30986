"""Real daemons, each with a state directory of its own."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.ynpd.server.harness import running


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
    while sessions := common_daemon.sessions():  # children go with their parent
        common_daemon.detach(min(sessions, key=lambda each: each.parent_id), discard=True)
    common_daemon.await_analyses()
    for path in common_daemon.folder.iterdir():
        path.unlink()
