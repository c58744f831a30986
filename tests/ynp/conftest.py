"""A daemon in the test's own process, and a client of it."""

import pytest

import ynp
from ynpd.server.embedded import Embedded


@pytest.fixture
def client():
    with Embedded() as daemon, ynp.connect(daemon.address) as client:
        yield client
