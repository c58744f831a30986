"""Exceptions, recorded inside real interpreters."""

import sys
import time
from collections import Counter

import pytest

from tests import interpreters
from tests.attach.agent.totals import Totals
from tests.conftest import TARGETS
from ynp_attach.agent.records import ExceptionsPlan, Kind, TracingPlan
from ynp_attach.errors import AttachError
from ynp_attach.records import FrameKind

ONE_OF_EACH_HOOK = pytest.mark.parametrize("python", ["3.9", "3.11", "3.14t"], indirect=True)


@pytest.fixture
def idle(launch, python):
    totals = Totals(launch, python, Kind.EXCEPTIONS, "raising")
    yield totals
    totals.finish()


@pytest.fixture
def target(idle):
    idle.start(ExceptionsPlan())
    return idle


def raised(target, line):
    """What the line adds, by class and raising function."""

    def counts():
        found = Counter()
        for (_, stack), amounts in target.drain().items():
            found[stack[0][0].name, stack[1][0].name] += int(amounts[0])
        return found

    before = counts()
    target.run(line)
    return counts() - before


def of_class(name, counts):
    return sum(count for (each, _), count in counts.items() if each == name)


def test_one_that_passes_five_frames_counts_once_where_it_was_raised(target):
    assert raised(target, "for _ in range(300): catch(fail, Shop.Deep, 4)") == {
        ("Shop.Deep", "fail"): 300
    }
    [(_, ((leaf, _), (_, line), *callers))] = target.rows
    assert (leaf.kind, leaf.module) == (FrameKind.EXCEPTION, "raising")
    assert (TARGETS / "raising.py").read_text().splitlines()[line - 1].strip() == "raise kind"
    assert [function.name for function, _ in callers][:5] == ["fail"] * 4 + ["catch"]
    target.stop()
    assert not raised(target, "catch(fail, Passed)")


def test_each_way_of_raising_counts_once(target):
    assert raised(target, "for _ in range(50): catch(obstacle_course)") == {
        ("Passed", "fail"): 50,
        ("LookupError", "fail"): 100,
    }
    assert raised(target, "catch(wrap)") == {("KeyError", "wrap"): 1, ("Wrapped", "wrap"): 1}
    assert raised(target, "raise_stored(3)") == {("Stored", "fail"): 3}
    assert raised(target, "catch(int, 'x')") == {("ValueError", "catch"): 1}
    assert of_class("Awaited", raised(target, "await_failure()")) == 1
    missing = raised(target, "catch(import_missing); catch(import_missing)")
    assert of_class("ModuleNotFoundError", missing) == 2
    assert not raised(target, "for _ in range(50): iterate()")


def test_the_exception_is_neither_changed_nor_kept(target):
    target.run("assert is_let_go(); error = Stored(1); assert catch(fail, error) is error")
    target.run("assert (error.args, vars(error), error.__context__) == ((1,), {}, None)")
    overflow = raised(target, "assert catch(recurse).__context__ is None")
    assert overflow == {("RecursionError", "recurse"): 1}
    target.run("assert at_the_c_limit() == {'Stored'}")


def test_threads_from_before_and_after_the_start(idle):
    idle.run("go_on = waiting_thread(catch, fail, Passed)")
    idle.start(ExceptionsPlan())
    counts = raised(idle, "go_on(); [waiting_thread(catch, fail, Passed)() for _ in range(3)]")
    assert counts["Passed", "fail"] == 4
    assert len({thread for thread, stack in idle.rows if stack[0][0].name == "Passed"}) == 4


@ONE_OF_EACH_HOOK
def test_a_trace_function_that_came_first_keeps_working(idle, python):
    idle.run("events = []; sys.settrace(lambda frame, *_, log=events: log.append(frame.f_lineno))")
    if python.minor < 12:
        with pytest.raises(AttachError, match="debugger"):
            idle.start(ExceptionsPlan())
    else:
        idle.start(ExceptionsPlan())
    counts = raised(idle, "events.clear(); catch(fail, Passed); assert len(events) == 2")
    assert counts["Passed", "fail"] == (python.minor >= 12)
    idle.stop()
    idle.run("events.clear(); catch(fail, Passed); assert len(events) == 2; sys.settrace(None)")


def test_a_trace_function_that_comes_later_keeps_working(target, python):
    target.run("assert {'line', 'exception'} < set(lines_traced(catch, fail, Passed))")
    deadline = time.monotonic() + 30
    while not raised(target, "catch(fail, Stored)"):  # until the thread has our hook again
        assert time.monotonic() < deadline
    assert target.lost == ({} if python.minor >= 12 else {"gaps with no hook on a thread": 1})
    target.run("trace = lambda *_: None; sys.settrace(trace)")
    target.stop()
    target.run("assert sys.gettrace() is trace; sys.settrace(None)")
    target.run("assert 'line' in lines_traced(catch, fail, Passed)")


@ONE_OF_EACH_HOOK
def test_a_failed_import_counts_once_though_its_traceback_is_cut(target, tmp_path):
    (tmp_path / "broken.py").write_text("def")
    target.run(f"sys.path.append({str(tmp_path)!r})")
    line = "catch(exec, 'import broken'); catch(__import__, 'broken'); catch(exec, 'def')"
    assert of_class("SyntaxError", raised(target, line)) == 3


@ONE_OF_EACH_HOOK
def test_a_forked_child_goes_on_without_hooks(target):
    target.run("from allocating import in_child")
    child = "lambda: 'line' in lines_traced(catch, fail, Passed) and catch(fail, Passed)"
    assert of_class("Passed", raised(target, f"assert in_child({child}); catch(fail, Passed)")) == 1


@ONE_OF_EACH_HOOK
def test_it_runs_beside_tracing(target):
    line = "waiting_thread(catch, fail, Passed, 3)(); catch(fail, Passed)"
    target.link.start(Kind.TRACING, TracingPlan(full=True)).result(30)
    assert raised(target, line)["Passed", "fail"] == 2
    target.link.stop(Kind.TRACING).result(30)
    assert raised(target, line)["Passed", "fail"] == 2


def test_one_from_cython_counts_once(launch):
    own = interpreters.Interpreter("own", sys.executable)
    target = Totals(launch, own, Kind.EXCEPTIONS, "raising")
    target.run("import numpy.random; draw = numpy.random.default_rng().integers")
    target.start(ExceptionsPlan())
    assert of_class("ValueError", raised(target, "catch(lambda: draw(5, 1))")) == 1
    target.finish()
