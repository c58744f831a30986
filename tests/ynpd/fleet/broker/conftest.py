"""One broker with one daemon on it, for the tests that disturb neither."""

import pytest

from tests.ynpd.fleet import brokers


@pytest.fixture(scope="module")
def hub():
    with brokers.cluster() as started:
        yield started


@pytest.fixture(scope="module")
def web(hub):
    with brokers.daemon(hub, "web-1.example") as started:
        yield started


@pytest.fixture
def aim(monkeypatch):
    """Point this process and its children at a daemon."""

    def at(daemon):
        for name, value in daemon.environment().items():
            monkeypatch.setenv(name, value)

    return at
