"""A moment of the soak, and its rule on readings that leak and that do not."""

import pytest

from tests import interpreters
from tests.soak import flatness, stage, visits
from tests.soak.churn import Churn
from tests.soak.flatness import Reading
from tests.ynpd.server.harness import tell

STEADY = Reading(memory_kib=80_000, descriptors=30, threads=20, children=1)


def test_a_visit_by_each_route_leaves_no_session():
    with stage.opened() as running:
        churn = Churn(running, [interpreters.require("3.13")], seed=0)
        brief = visits.sample, visits.look, visits.abandon_streams
        for visit, route in zip(brief, stage.ROUTES, strict=True):
            churn.visit(visit, route)
        running.collector.until(lambda: running.collector.pushes)
        assert churn.rest(0).threads > 1
        assert not churn.problems()


@pytest.mark.parametrize(
    ("name", "step"), [("memory_kib", 200), ("descriptors", 1), ("threads", 1), ("children", 1)]
)
def test_a_slow_leak_is_named(name, step):
    """In a full soak, this much memory is under 2 KiB for each target."""
    start = getattr(STEADY, name)
    readings = [STEADY._replace(**{name: start + step * (n // 4)}) for n in range(48)]
    (problem,) = flatness.growth(readings)
    assert problem.startswith(f"{name} grew")


def test_a_warm_up_and_a_spike_are_no_leak():
    cold, spike = Reading(1, 1, 1, 0), Reading(10**6, 99, 99, 9)
    assert not flatness.growth([cold] * 3 + [STEADY] * 5 + [spike])


def test_too_few_readings_do_not_pass():
    assert flatness.growth([STEADY] * (flatness.MIN_READINGS - 1))


def test_a_reading_sees_what_a_process_takes(launch):
    target = launch("obedient.py")
    before = flatness.read(target.pid)
    tell(target, "kept = b'x' * (8 << 20), open('/dev/null')")
    after = flatness.read(target.pid)
    assert after.descriptors == before.descriptors + 1
    assert after.memory_kib - before.memory_kib > 7000
