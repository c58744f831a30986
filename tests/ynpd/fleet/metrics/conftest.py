"""One daemon with metrics for each module. Its sessions end with their targets."""

import pytest

from tests.ynpd.fleet.scraping import BRISK, daemon_with_metrics


@pytest.fixture(scope="module")
def daemon():
    with daemon_with_metrics(*BRISK) as daemon:
        yield daemon
