"""Allocations, recorded inside real interpreters."""

import sys

import pytest

from tests import interpreters
from tests.attach.agent.hosting import OWN
from tests.attach.agent.totals import Totals
from tests.conftest import TARGETS
from ynp_attach.agent.records import AllocationsPlan, Kind
from ynp_attach.errors import AttachError

EXACT = AllocationsPlan(each=1)
LARGE_ONLY = AllocationsPlan(each=0, size_limit=100_000)
HOOKED = "(not allocator_name())"


def allocating(host):
    return Totals(host, Kind.ALLOCATIONS, "allocating")


@pytest.fixture
def target(shared_host, python):
    return allocating(shared_host(python))


@pytest.fixture(params=["3.8", "3.13", "3.14t"])
def some_target(shared_host, request):
    return allocating(shared_host(interpreters.require(request.param)))


def near(value, share=0.1):
    return pytest.approx(value, rel=share)


def test_blocks_are_exact_and_live_until_freed_on_any_thread(target):
    size = sys.getsizeof(b"") + 200_000 + (16 if target.host.python.free_threaded else 0)
    target.start(LARGE_ONLY)
    target.run("on_threads(3, keep, 10, 200_000); churn(7, 200_000); churn(1000, 50_000)")
    assert target.of("keep") == {
        "count": 30,
        "bytes": 30 * size,
        "live_bytes": 30 * size,
        "recorded": 30,
    }
    assert target.of("churn") == {"count": 7, "bytes": 7 * size, "live_bytes": 0, "recorded": 7}
    target.run("del kept[10:]")
    assert target.of("keep")["live_bytes"] == 10 * size

    (function, line), (caller, _), *_ = next(s for _, s in target.rows if s[0][0].name == "churn")
    assert (function.module, caller.name) == ("allocating", "<module>")
    assert (TARGETS / "allocating.py").read_text().splitlines()[line - 1].strip() == "bytes(size)"

    target.stop()
    target.run(f"kept.clear(); keep(1, 200_000); assert not {HOOKED}")
    assert target.of("keep")["live_bytes"] == 10 * size
    assert not target.lost


def test_every_allocation_counts_once_with_each_1(target):
    target.start(EXACT)
    target.run("alternate(5000); sys.modules['allocating'].LARGE = 4000; alternate(5000)")
    assert target.of("small")["count"] == near(10_000, 0.001)
    assert target.of("large")["count"] == near(10_000, 0.001)
    assert target.of("large")["live_bytes"] < 1000
    target.run("keep(50_000, 10)")
    assert target.of("keep")["live_bytes"] > 50_000 * 43
    target.run("kept.clear()")
    assert target.of("keep")["live_bytes"] < 1000


def test_estimates_hold_for_periodic_code_and_a_few_huge_blocks(some_target):
    some_target.start(AllocationsPlan(each=100))
    some_target.run("alternate(300_000); keep(3, 10**7); churn(20_000, 5000)")
    head = sys.getsizeof(b"") + (16 if some_target.host.python.free_threaded else 0)
    for name, size in ("small", 40), ("large", 400):
        assert some_target.of(name)["count"] == near(300_000)
        assert some_target.of(name)["bytes"] == near(300_000 * (head + size))
        assert some_target.of(name)["recorded"] == near(3000)
    assert some_target.of("keep")["live_bytes"] == near(3 * 10**7, 0.01)
    assert some_target.of("churn")["bytes"] == near(20_000 * 5000)


def test_a_block_over_the_size_limit_is_not_sampled_as_well(some_target):
    some_target.start(AllocationsPlan(each=1000, size_limit=300))
    some_target.run("alternate(20_000)")
    large = some_target.of("large")
    assert large["count"] == large["recorded"] == near(20_000, 0.001)


def test_a_resized_block_is_live_once(some_target):
    some_target.run("buffer, piece = bytearray(), bytes(100_000)")
    some_target.start(LARGE_ONLY)
    some_target.run("grow(buffer, 100, piece)")
    assert 10**7 <= some_target.of("grow")["live_bytes"] <= 1.13 * 10**7
    some_target.run("del buffer")
    assert some_target.of("grow")["live_bytes"] == 0


def test_counts_only_go_by_thread(some_target):
    some_target.start(AllocationsPlan(count_only=True))
    some_target.run("on_threads(4, alternate, 20_000)")
    rows = some_target.drain()
    assert {tuple(f.name for f, _ in stack) for _, stack in rows} == {("<stacks not recorded>",)}
    assert sorted(amounts[0] for amounts in rows.values())[-4:] == near([40_000] * 4, 0.01)


def test_raw_memory_taken_without_the_gil_has_no_stack(target):
    target.start(LARGE_ONLY)
    target.run("block = raw_malloc(300_000)")
    assert target.of("<no Python frame>")["live_bytes"] == 300_000
    target.run("raw_free(block)")
    assert target.of("<no Python frame>")["live_bytes"] == 0


def test_hooks_come_and_go_under_threads_that_lack_the_gil(target):
    target.run("finish = storm()")
    for plan in [EXACT, AllocationsPlan(each=3), AllocationsPlan(count_only=True)] * 4:
        target.start(plan)
        target.run("churn(100, 1000)")
        target.stop()
    target.run(f"finish(); assert not {HOOKED}")
    assert target.of("churn")["count"] > 400


def test_a_forked_child_has_no_hooks(some_target):
    some_target.start(LARGE_ONLY)
    some_target.run(f"keep(2, 200_000); assert {HOOKED}")
    some_target.run(f"assert in_child(lambda: (kept.clear(), keep(5, 200_000), not {HOOKED})[2])")
    assert some_target.of("keep")["count"] == 2
    assert some_target.of("keep")["live_bytes"] > 400_000


def test_tracemalloc_that_came_first_is_left_alone(some_target):
    some_target.run("import tracemalloc; tracemalloc.start()")
    with pytest.raises(AttachError, match="tracemalloc"):
        some_target.start(EXACT)
    some_target.run("keep(1, 10**6); assert tracemalloc.get_traced_memory()[0] > 10**6")
    some_target.run("tracemalloc.stop()")
    some_target.start(LARGE_ONLY)
    some_target.run("keep(1, 10**6)")
    assert some_target.of("keep")["count"] == 1


def test_tracemalloc_that_came_later_works_through_stops_and_starts(target):
    target.start(LARGE_ONLY)
    target.run("import tracemalloc; tracemalloc.start()")
    for rounds in 1, 2, 3:
        target.run("keep(1, 10**6)")
        target.stop()
        target.run(f"keep(1, 10**6); assert tracemalloc.get_traced_memory()[0] > {2e6 * rounds}")
        target.start(LARGE_ONLY)
    target.run("tracemalloc.stop(); keep(1, 10**6)")
    assert target.of("keep")["count"] == 4
    target.stop()
    target.run(f"assert not {HOOKED}")


@pytest.mark.parametrize("allocator", ["debug", "malloc"])
def test_other_builtin_allocators_count_once(new_host, recent, monkeypatch, allocator):
    monkeypatch.setenv("PYTHONMALLOC", allocator)
    target = allocating(new_host(recent))
    target.start(AllocationsPlan(each=10))
    target.run("sys.modules['allocating'].LARGE = 470; alternate(50_000)")
    assert target.of("small")["count"] == near(50_000)
    assert target.of("large")["count"] == near(50_000)
    target.host.finish()


def test_numpy_arrays_are_seen(shared_host, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    target = allocating(shared_host(OWN))
    target.run("import numpy")
    for _ in range(2):
        target.start(LARGE_ONLY)
    target.run("a, b = numpy.zeros(10**6), numpy.empty(10**5); b.resize(10**6, refcheck=False)")
    assert target.of("<module>")["bytes"] == 16_800_000
    target.run("del a")
    assert target.of("<module>")["live_bytes"] == 8_000_000
    target.stop()
    target.run("del b; assert numpy.ones(10**6).sum() == 10**6")


def test_blocks_past_the_limit_are_counted_as_not_followed(shared_host, recent):
    target = allocating(shared_host(recent))
    target.start(EXACT)
    target.run("keep(1_600_000, 2)")
    assert target.of("keep")["count"] > 1_600_000
    assert target.lost["not followed to their free"] > 1_600_000 - 1_572_864
    target.run("kept.clear()")
    assert target.of("keep")["live_bytes"] < 1000
