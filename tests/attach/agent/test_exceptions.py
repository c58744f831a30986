"""Exceptions, recorded inside real interpreters."""

from collections import Counter

import pytest

from tests.attach.agent.hosting import OWN
from tests.attach.agent.totals import Totals
from tests.conftest import TARGETS
from tests.waiting import until
from ynp_attach.agent.records import ExceptionsPlan, Kind, TracingPlan
from ynp_attach.errors import AttachError
from ynp_attach.records import FrameKind

GAPS = "gaps with no hook on a thread"
ONE_OF_EACH_HOOK = pytest.mark.parametrize("python", ["3.9", "3.11", "3.14t"], indirect=True)


@pytest.fixture
def idle(shared_host, python):
    return Totals(shared_host(python), Kind.EXCEPTIONS, "raising")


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


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.14t", "3.15"], indirect=True)
def test_a_group_that_is_split_on_its_way_counts_once(target):
    target.host.script("""
        def sift():
            try:
                fail(ExceptionGroup("both", [Passed(), Stored()]), 2)
            except* Passed:
                pass
    """)
    line = "assert len(catch(lambda: sift()).exceptions) == 1"
    assert raised(target, line) == {("ExceptionGroup", "fail"): 1}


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


def test_starting_and_stopping_while_threads_come_and_go(idle):
    idle.host.script("""
        sys.setswitchinterval(1e-4)
        over = threading.Event()
        def churn():
            while not over.is_set():
                waiting_thread(catch, fail, Passed, 2)()
        for _ in range(3):
            threading.Thread(target=churn).start()
    """)
    for _ in range(10):
        idle.start(ExceptionsPlan())  # which stops it first
    until(lambda: idle.of("Passed")["count"])
    idle.run("over.set()")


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
    until(lambda: raised(target, "catch(fail, Stored)"))  # the thread has our hook again
    assert target.lost == ({} if python.minor >= 12 else {GAPS: 1})
    target.run("trace = lambda *_: None; sys.settrace(trace)")
    target.stop()
    target.run("assert sys.gettrace() is trace; sys.settrace(None)")
    target.run("assert 'line' in lines_traced(catch, fail, Passed)")


@pytest.mark.parametrize("python", ["3.11"], indirect=True)
def test_a_gap_that_ends_one_recording_does_not_hide_one_in_the_next(idle):
    for _ in range(2):
        idle.start(ExceptionsPlan())
        idle.run("sys.settrace(lambda *_: None)")
        idle.stop()
        idle.run("sys.settrace(None)")
    idle.drain()
    assert idle.lost == {GAPS: 2}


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
    target.host.start(Kind.TRACING, TracingPlan(full=True))
    assert raised(target, line)["Passed", "fail"] == 2
    target.host.stop(Kind.TRACING)
    assert raised(target, line)["Passed", "fail"] == 2


def test_one_from_cython_counts_once(shared_host, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    target = Totals(shared_host(OWN), Kind.EXCEPTIONS, "raising")
    target.run("import numpy.random; draw = numpy.random.default_rng().integers")
    target.start(ExceptionsPlan())
    assert of_class("ValueError", raised(target, "catch(lambda: draw(5, 1))")) == 1
