"""How the CPU budget is shared out, on simulated samplers."""

import random

from hypothesis import given
from hypothesis import strategies as st

from ynpd.sessions.governor import LOWEST_RATE_HZ, Governor, Load

BUDGET = 0.5


class Host:
    """Samplers by name, each as the rate asked for and the cores that it takes at that rate."""

    def __init__(self, **samplers):
        self.samplers, self.limits = samplers, {}
        self.governor, self.random = Governor(BUDGET), random.Random(1)

    def cores(self, name):
        asked, cores = self.samplers[name]
        return cores * (self.limits.get(name) or asked) / asked

    def run(self, rounds, noise=0.0):
        """Return how many of the rounds changed a rate."""
        changed = 0
        for _ in range(rounds):
            factor = 1 + self.random.uniform(-noise, noise)
            loads = {
                name: Load(asked, self.limits.get(name), self.cores(name) * factor)
                for name, (asked, _) in self.samplers.items()
            }
            changes = self.governor.step(loads)
            self.limits |= changes
            changed += bool(changes)
        return changed


def test_nothing_changes_within_the_budget():
    assert Host(a=(100, 0.2), b=(1000, 0.29)).run(50) == 0


def test_the_cheap_keep_their_rate_and_the_costly_share_the_rest_equally():
    host = Host(cheap=(100, 0.02), fast=(10_000, 1.0), deep=(100, 0.5))
    assert host.run(1) == 1
    assert host.limits == {"fast": 1900, "deep": 38}


def test_rates_rise_once_there_has_been_room_for_a_while():
    host = Host(a=(1000, 0.3), b=(1000, 0.9))
    host.run(5)
    del host.samplers["b"]
    assert host.run(2) == 0
    assert host.run(1) == 1
    assert host.limits["a"] is None


def test_noise_moves_no_rate():
    host = Host(a=(1000, 0.6), b=(1000, 0.9))
    host.run(1)
    assert host.run(1000, noise=0.2) == 0


def test_bursts_do_not_make_rates_flap():
    host, changes = Host(a=(1000, 0)), []
    for _ in range(50):
        host.samplers["a"] = 1000, 1.0
        changes.append(host.run(2))
        host.samplers["a"] = 1000, 0.1
        changes.append(host.run(18))
    assert sum(changes[:10]) and not sum(changes[10:])
    host.run(100)
    assert host.limits["a"] is None


@given(st.lists(st.tuples(st.floats(0.1, 10_000), st.floats(0, 1)), min_size=1, max_size=30))
def test_it_settles_within_the_budget_or_at_the_lowest_rate(samplers):
    host = Host(**{str(number): sampler for number, sampler in enumerate(samplers)})
    host.run(10)
    assert host.run(10) == 0
    rates = {name: host.limits.get(name) or asked for name, (asked, _) in host.samplers.items()}
    assert sum(host.cores(name) for name in rates if rates[name] > LOWEST_RATE_HZ) <= BUDGET
    assert all(limit >= LOWEST_RATE_HZ for limit in host.limits.values() if limit)
