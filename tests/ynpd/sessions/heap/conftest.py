"""A real daemon, and a program with a leak for it to capture."""

import pytest

from tests.ynpd.server.harness import tell
from tests.ynpd.sessions.heap.leaking import LEAK
from tests.ynpd.sessions.unattended import daemon_with


@pytest.fixture(scope="session")
def shared_daemon():
    with daemon_with() as client:
        yield client


@pytest.fixture
def daemon(shared_daemon):
    yield shared_daemon
    for session in shared_daemon.sessions():
        session.detach(discard=True)
    shared_daemon.delete(each.id for each in shared_daemon.snapshots())


@pytest.fixture
def shop(launch):
    process = launch("obedient.py")
    assert tell(process, LEAK) == "DONE\n"
    return process
