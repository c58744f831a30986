"""A short run of `make stress`."""

from tests import interpreters
from tests.stress.rounds import stress


def test_no_target_is_harmed():
    pythons = [interpreters.require(name) for name in ("3.8", "3.14t")]
    tally, problems = stress(pythons, rounds=20, seed=0, kill_every=15, jobs=2)
    assert not problems
    assert tally["kills of the daemon"] == 1 and tally["rounds that ran to their end"] >= 12
