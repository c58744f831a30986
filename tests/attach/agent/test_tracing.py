"""Tracing in real interpreters, with cProfile as the truth."""

import json
import re
import time
from collections import Counter
from pathlib import Path

import coverage
import pytest

from tests import interpreters
from tests.attach.agent.hosting import OWN
from tests.attach.agent.totals import Totals
from tests.waiting import until
from ynp_attach.agent.records import Kind, TracingPlan
from ynp_attach.errors import AttachError
from ynp_attach.records import FrameKind

FULL = TracingPlan(full=True)
CALLS, WALL, CPU = range(3)


class Traced(Totals):
    def __init__(self, host):
        super().__init__(host, Kind.TRACING, "traced")

    def trace(self, plan, line):
        self.drain().clear()
        self.start(plan)
        self.run(line)
        self.stop()

    def paths(self, column=CALLS):
        """By the names of a stack, outermost first."""
        sums = Counter()
        for (_, stack), amounts in self.drain().items():
            sums[" ".join(function.name for function, _ in stack[::-1])] += int(amounts[column])
        return sums

    def sum(self, ending, column=CALLS):
        return sum(n for path, n in self.paths(column).items() if path.endswith(ending))


@pytest.fixture
def traced(shared_host, python):
    return Traced(shared_host(python))


@pytest.fixture(params=["3.11", "3.13"])
def either(shared_host, request):
    """One interpreter for each way of getting events."""
    return Traced(shared_host(interpreters.require(request.param)))


def test_full_counts_equal_cprofile(traced, tmp_path):
    traced.run(f"count_with_cprofile({str(tmp_path / 'counts')!r})")
    expected = Counter()
    for key, count in json.loads((tmp_path / "counts").read_text()):
        if isinstance(key, str):
            key = re.search(r"(\w+)(' of .*)?>$", key)[1]
        expected[key] += count
    del expected["disable"]
    traced.trace(FULL, "mixed()")
    counts = Counter()
    for (_, stack), amounts in traced.drain().items():
        if any(function.name == "mixed" for function, _ in stack):
            function = stack[0][0]
            is_c = function.kind == FrameKind.BUILTIN
            counts[function.name.split(".")[-1] if is_c else function.first_line] += amounts[CALLS]
    assert counts == expected
    assert traced.sum(" mixed sorted leaf") == 5
    assert traced.sum(" mixed leaf") == 1
    assert traced.sum(" mixed" + " fail" * 6 + " dict.pop") == 1
    assert traced.sum(" mixed next delegating numbers leaf") == 3
    assert traced.sum(" mixed list.append") == 4
    assert traced.sum(" mixed dict.fromkeys") == 1
    assert not any(f.file.startswith("<ynp>") for _, stack in traced.rows for f, _ in stack)


def test_threads_that_wait_and_threads_that_start_later(traced):
    traced.run("thread = block_a_thread()")
    began = time.monotonic_ns()
    traced.start(FULL)
    started = time.monotonic_ns()
    until(lambda: traced.sum("run blocked", WALL) > 0)
    traced.run("in_thread(hot, 7); import _thread; _thread.start_new_thread(descend, (1,))")
    until(lambda: traced.paths()["descend descend leaf"] == 1)
    seen = time.monotonic_ns()
    traced.run("gate.release(); thread.join()")
    traced.stop()
    waited = traced.sum("run blocked", WALL)
    assert seen - started <= waited < time.monotonic_ns() - began
    assert (traced.sum("run blocked"), traced.sum("run blocked leaf")) == (0, 1)
    assert traced.sum("run hot leaf") == 7
    assert len({thread for thread, _ in traced.rows}) == 4


def test_stop_charges_a_call_under_way_and_ends_recording(either):
    either.run("thread = block_a_thread()")
    either.start(TracingPlan())
    started = time.monotonic_ns()
    either.run("slow()")
    elapsed = time.monotonic_ns() - started
    either.stop()
    assert either.sum("run blocked", WALL) >= elapsed
    either.rows.clear()
    either.run("hot(5); gate.release(); thread.join()")
    assert not either.drain()


def test_cpu_time_leaves_out_waiting(either):
    either.trace(TracingPlan(full=True, cpu_time=True), "time.sleep(0.2); fib(15)")
    assert 0 < either.sum(" sleep", CPU) < 100_000_000
    assert either.sum(" fib", CPU) > 0
    assert not any(either.paths(WALL).values())


def test_short_hot_functions_are_dropped_until_the_next_start(traced):
    plan = TracingPlan(adaptive_min_calls=10, adaptive_max_average_ns=1_000_000)
    traced.trace(plan, "hot(1000); [slow() for _ in range(12)]")
    assert 10 <= traced.sum(" hot leaf") < 1000
    assert (traced.sum(" slow"), traced.dropped) == (12, {"leaf"})
    traced.dropped.clear()
    traced.trace(TracingPlan(adaptive_min_calls=10, no_inlining=True), "hot(1000)")
    assert (traced.sum(" hot leaf"), traced.dropped) == (1000, set())
    traced.trace(plan, "hot(1000)")
    assert traced.sum(" hot leaf") < 1000
    assert traced.dropped == {"leaf"}


@pytest.mark.parametrize(
    ("filters", "shown"),
    [
        (((False, "@stdlib"),), {"through_library", "<lambda>", "leaf"}),
        (((False, "json"), (False, "traced.lea")), {"through_library", "<lambda>", "leaf"}),
        (((True, "traced"), (False, "traced.leaf")), {"through_library", "<lambda>"}),
        (((False, "json"), (False, "traced"), (True, "json.dumps")), {"dumps"}),
    ],
)
def test_filters(either, filters, shown):
    either.trace(TracingPlan(filters=filters), "through_library()")
    paths = either.paths()
    called = {re.split("[ .]", path)[-1] for path in paths if paths[path]}
    assert called - {"<module>", "decode"} == shown
    assert all(path.startswith("<module>") for path in paths)


def test_concrete_classes(traced):
    traced.trace(TracingPlan(concrete_classes=True), "mixed()")
    for method in ("make", "__init__", "area"):
        assert (traced.sum(f" Shape.{method}"), traced.sum(f" Circle.{method}")) == (1, 2)


def test_deep_recursion(either):
    either.start(TracingPlan(adaptive=False))
    either.run("sys.setrecursionlimit(11000); descend(10000)")
    either.stop()
    either.host.drain()
    depths = []
    for parent, _, _ in either.host.stacks:
        depths.append(depths[parent] + 1 if parent >= 0 else 1)
    assert max(depths) == 10_004


def test_a_full_region_counts_what_it_loses(new_host, recent):
    traced = Traced(new_host(recent))
    traced.start(TracingPlan(adaptive=False))
    traced.run("for _ in range(350): in_thread(branch, 11)")  # each has 8,189 calls, all different
    traced.stop()
    traced.host.finish()
    lost = sum(traced.host.link._region.header.lost[Kind.TRACING])
    assert 350 * 8189 - 32768 * 84 < lost < 350 * 8189 - 32768 * 82


def test_each_greenlet_has_its_own_stack(shared_host):
    traced = Traced(shared_host(OWN))
    traced.run("import greenlet")
    for plan in (FULL, TracingPlan()):
        traced.trace(plan, "switch_greenlets()")
        assert traced.paths()["switch_greenlets.<locals>.other hot leaf"] == 3
        assert traced.sum("<module> switch_greenlets leaf") == 3


def test_from_main(either):
    code = "exec(compile('hot(3)', 'app.py', 'exec'), {'__name__': '__main__', 'hot': hot})"
    either.trace(TracingPlan(full=True, from_main=True), f"fib(3); {code}")
    paths = either.paths()
    assert (paths["<module>"], paths["<module> hot"], paths["<module> hot leaf"]) == (1, 1, 3)
    assert not either.sum("fib")


def test_a_wrapper_of_the_agent_is_seen_through(traced):
    source = "def wrap(call, *arguments):\n    abs(1)\n    return call(*arguments)"
    traced.run(f"exec(compile({source!r}, '<ynp>/wrap.py', 'exec'))")
    traced.trace(FULL, "wrap(sorted, []); wrap(hot, 2)")
    paths = [path for path, calls in traced.paths().items() if calls]
    assert traced.sum("exec <module> sorted") + traced.sum("> <module> sorted") == 1
    assert traced.sum("<module> hot leaf") == 2
    assert not any("abs" in path or "wrap" in path for path in paths)


def test_starting_and_stopping_while_threads_come_and_go(traced):
    traced.run("stop = threading.Event(); sys.setswitchinterval(1e-4)")
    traced.run("for _ in range(3): threading.Thread(target=churn, args=[stop]).start()")
    for round in range(20):  # a start stops it first
        traced.start(TracingPlan(full=round % 2, adaptive_min_calls=10))
    traced.start(FULL)
    until(lambda: traced.sum("run hot leaf"))
    traced.run("stop.set()")


def test_a_fork_gives_no_warning_and_a_child_without_hooks(traced):
    traced.start(FULL)
    traced.run("fork_quietly()")
    before = traced.sum("", WALL)
    until(lambda: traced.sum("", WALL) > before + 2e8)
    assert not traced.sum(" hot")


def test_the_applications_own_hooks_keep_working(traced):
    traced.run("seen = []; note = lambda frame, event, _: seen.append(frame.f_code.co_name)")
    traced.run("sys.settrace(note)")
    traced.trace(FULL, "hot(2)")
    traced.run("assert seen.count('leaf') == 2; hot(1); assert seen.count('leaf') == 3")
    traced.run("sys.settrace(None); seen.clear()")
    assert traced.sum(" hot leaf") == 2

    traced.start(FULL)
    traced.run("sys.setprofile(note); hot(1); assert seen.count('leaf') == 2")
    traced.stop()
    traced.run("assert sys.getprofile() is note")
    if traced.host.python.minor >= 12:
        assert traced.sum(" hot leaf") == 3
    else:
        assert traced.paths(WALL)["<profile function replaced>"] > 0
        with pytest.raises(AttachError, match="profile function of its own"):
            traced.start(FULL)


@pytest.mark.parametrize("plan", [FULL, TracingPlan(adaptive=False)], ids=["full", "dynamic"])
def test_pdb_steps_and_quits(traced, plan):
    traced.run("expected = debug()")
    traced.trace(plan, "assert debug() == expected; hot(3)")
    assert traced.sum("run exec <module> hot leaf") + traced.sum("run <module> hot leaf") == 1
    assert traced.sum("<module> hot leaf") == 1 + 3


@pytest.mark.parametrize("version", ["3.11", "3.13", "3.14"])
@pytest.mark.parametrize("plan", [FULL, TracingPlan(filters=((False, "traced.fib"),))])
def test_coverage_measures_the_same(shared_host, version, plan):
    """Its cores are C and Python trace functions and, from 3.14, sys.monitoring."""
    traced = Traced(shared_host(interpreters.require(version)))
    traced.run(f"sys.path.append({str(Path(coverage.__file__).parents[1])!r})")
    traced.run("expected = cover(start_covering())")
    traced.start(plan)
    traced.run("covering = start_covering(); hot(3)")
    traced.stop()
    traced.run("assert cover(covering) == expected")
    assert traced.sum(" hot leaf") == 3
    traced.run("covering = start_covering()")
    traced.trace(plan, "assert cover(covering) == expected")
    assert traced.sum(" cover hot leaf") == 3


def test_no_free_monitoring_id(new_host, recent):
    traced = Traced(new_host(recent))
    traced.run("for tool in (3, 4): sys.monitoring.use_tool_id(tool, 'other')")
    with pytest.raises(AttachError, match="'other' hold both"):
        traced.start(FULL)
    traced.run("sys.monitoring.free_tool_id(3)")
    traced.trace(FULL, "hot(1)")
    assert traced.sum(" hot leaf") == 1
    traced.run("assert [sys.monitoring.get_tool(n) for n in (3, 4)] == [None, 'other']")
