"""A short run of the benchmark that kills the daemon."""

from tests import interpreters
from tests.bench import kills


def test_killing_the_daemon_harms_no_target_and_loses_nothing():
    interpreters.require("3.13")
    counts = kills.stress(4, "3.13")
    assert {fault: counts[fault] for fault in kills.FAULTS} == dict.fromkeys(kills.FAULTS, 0)
