"""Targets with the agent in them: one of a test's own, or one that the tests of a file share."""

from contextlib import ExitStack, closing

import pytest

from tests import interpreters
from tests.attach.agent.hosting import Host


@pytest.fixture
def recent():
    return interpreters.require("3.13")


@pytest.fixture
def new_host():
    """For a test that needs an untouched process, or that changes it for good."""
    with ExitStack() as stack:
        yield lambda python, **options: stack.enter_context(closing(Host(python, **options)))


@pytest.fixture(scope="module")
def idle_hosts():
    hosts = {}
    yield hosts
    with ExitStack() as stack:
        for host in hosts.values():
            stack.callback(host.close)
        for host in hosts.values():
            host.finish()


@pytest.fixture
def shared_host(idle_hosts, request):
    """The test gets empty globals and no recording, and must have let its threads end."""
    lent, failures = [], request.session.testsfailed

    def lend(python):
        lent.append(idle_hosts.pop(python, None) or Host(python))
        return lent[-1]

    yield lend
    for host in lent:
        with ExitStack() as unless_sound:
            unless_sound.callback(host.close)
            if request.session.testsfailed == failures:
                host.reset()
                idle_hosts[host.python] = host
                unless_sound.pop_all()
