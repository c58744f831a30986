"""The agent leaves a target as it was: through forks, exits, collections and its daemon's end."""

import errno
import subprocess
from functools import partial

import pytest

from tests import interpreters
from tests.attach.agent.hosting import hosted, load_while_reading
from tests.attach.agent.loading.policies import ALLOW, IF_EQUAL, LOAD, RETURN, confining, program
from ynp_attach.agent.link import sources
from ynp_attach.agent.loader import Loading
from ynp_attach.agent.records import AllocationsPlan, Kind, TracingPlan
from ynp_attach.errors import AttachError
from ynp_attach.target import Target

EVERY = Kind.ALLOCATIONS, AllocationsPlan(each=1)
SOME = pytest.mark.parametrize("python", ["3.8", "3.13", "3.14t"], indirect=True)


@pytest.fixture
def host(launch, python):
    process, link = hosted(partial(launch, stderr=subprocess.PIPE), python)
    yield process, link
    link.close()


def run(process, source):
    """Run code in the target, and return the lines that it printed."""
    print(f"exec({source!r})", file=process.stdin, flush=True)
    lines = []
    while (line := process.stdout.readline()) != "done\n":
        assert line, process.stderr.read()
        lines.append(line.rstrip())
    return lines


def load_again(process, pid):
    with Target.open(pid) as target:
        link = load_while_reading(process, Loading(target, 30))
        link.start(*EVERY).result(30)
        run(process, "def again(): return bytearray(100)\nagain()")
        assert "again" in {function.name for function in link.drain().functions}
        link.close()


def assert_clean_exit(process):
    assert (*process.communicate(timeout=30), process.returncode) == ("", "", 0)


FORKS = """
import os, warnings
warnings.simplefilter("always")
os.register_at_fork(after_in_parent=lambda: [None for _ in range(3)])
def in_child():
    with open("/proc/self/maps") as maps:
        return [bytearray(100) for _ in range(100)], maps.read()
for _ in range(10):
    child = os.fork()
    if not child:
        os._exit("ynp-agent" in in_child()[1])
    assert os.waitpid(child, 0)[1] == 0
"""


def test_a_fork_warns_of_nothing_and_its_child_is_not_recorded(host):
    process, link = host
    link.start(*EVERY).result(30)
    run(process, FORKS)
    run(process, "def after(): return bytearray(100)\nafter()")
    link.stop(Kind.ALLOCATIONS).result(30)
    names = {function.name for function in link.drain().functions}
    assert "after" in names and "in_child" not in names
    assert_clean_exit(process)


@SOME
@pytest.mark.parametrize("fork", ["os.fork", "ctypes.CDLL(None).fork"])
def test_forks_while_the_agent_is_at_work(host, fork):
    process, link = host
    source = f"""
import ctypes, os, select, sys
while not select.select([0], [], [], 0)[0]:
    child = {fork}()
    if not child:
        os._exit(len([bytearray(100) for _ in range(7)]))
    assert os.waitpid(child, 0)[1] == 7 << 8
"""
    print(f"exec({source!r})", file=process.stdin, flush=True)
    for _ in range(5):
        link.start(*EVERY).result(30)
        link.stop(Kind.ALLOCATIONS).result(30)
    assert (*process.communicate(timeout=30), process.returncode) == ("done\n", "", 0)


@SOME
@pytest.mark.parametrize("call", ["_clear", "_run_exitfuncs"])
def test_without_its_exit_handler_the_agent_leaves(host, call):
    process, link = host
    link.start(*EVERY).result(30)
    run(process, f"import atexit; atexit.{call}()")
    with pytest.raises(AttachError, match="exit handlers"):
        link.start(*EVERY).result(30)
    load_again(process, process.pid)
    assert_clean_exit(process)


@SOME
@pytest.mark.parametrize("fork", ["os.fork", "ctypes.PyDLL(None).fork"])
def test_a_child_can_have_an_agent_of_its_own(host, fork):
    process, link = host
    run(process, "import ctypes, os")
    link.start(*EVERY).result(30)
    [child] = run(process, f"if {fork}(): os._exit(os.wait()[1] != 0)\nprint(os.getpid())")
    load_again(process, int(child))
    assert_clean_exit(process)


def test_an_exit_amid_requests_is_clean(host):
    process, link = host
    for _ in range(200):
        link.start(*EVERY)
    assert_clean_exit(process)


@SOME
def test_no_finalizer_runs_on_the_agents_thread(host):
    process, link = host
    source = """
import gc, _thread
collectors = set()
gc.callbacks.append(lambda *_: collectors.add(_thread.get_ident()))
gc.set_threshold(1)
"""
    run(process, source)
    link.start(*EVERY).result(30)
    link.stop(Kind.ALLOCATIONS).result(30)
    question = "print(collectors - {_thread.get_ident()}, gc.get_threshold()[0], gc.isenabled())"
    assert run(process, question) == ["set() 1 True"]


def test_threads_that_ended_unseen_have_their_names(host, python):
    process, link = host
    run(process, "import threading")
    # With no GIL, an allocator is no place to look a name up.
    recording = (Kind.TRACING, TracingPlan(full=True)) if python.free_threaded else EVERY
    link.start(*recording).result(30)
    source = """
for number in range(50):
    thread = threading.Thread(target=lambda: bytearray(100), name=f"requête {number}")
    thread.start()
    thread.join()
"""
    run(process, source)
    names = {thread.name for thread in link.drain().threads.values()}
    assert names >= {f"requête {number}" for number in range(50)}


@SOME
def test_memory_that_cannot_be_backed_is_left_alone_and_the_loss_shown(host):
    process, link = host
    link.start(*EVERY).result(30)
    no_memory = program(
        *((LOAD, 0, 0, 0), (IF_EQUAL, 0, 3, 28)),  # madvise
        *((LOAD, 0, 0, 32), (IF_EQUAL, 0, 1, 23)),  # MADV_POPULATE_WRITE
        *((RETURN, 0, 0, 0x50000 | errno.ENOMEM), (RETURN, 0, 0, ALLOW)),
    )
    run(process, confining(no_memory))
    run(process, "for n in range(500): exec(f'def f{n}(): bytearray(100)\\nf{n}()')")
    link.stop(Kind.ALLOCATIONS).result(30)
    batch = link.drain()
    assert "<out of room>" in {batch.functions[name].name for _, name, _ in batch.stacks}
    assert "f499" not in {function.name for function in batch.functions}
    assert_clean_exit(process)


def test_closing_lets_go_of_the_applications_code(launch):
    process, link = hosted(launch, interpreters.require("3.12"))
    link.start(*EVERY).result(30)
    source = """
import time, weakref
code = compile("bytearray(100)", "once", "exec")
exec(code)
code = weakref.ref(code)
print(code() is None)
"""
    assert run(process, source) == ["False"]
    link.close()
    run(process, "while code(): time.sleep(0.01)")


def test_loading_again_makes_no_more_code(host):
    process, link = host
    run(process, "import gc, time, types; gc.disable()")
    census = """
while "ynp-agent" in open("/proc/self/maps").read():
    time.sleep(0.01)
functions = (each for each in gc.get_objects() if type(each) is types.FunctionType)
print(sum(each.__code__.co_filename.startswith("<ynp>") for each in functions))
"""
    link.start(*EVERY).result(30)
    link.close()
    before = run(process, census)
    load_again(process, process.pid)
    assert run(process, census) == before != ["0"]


@SOME
def test_a_daemon_with_other_sources_has_those_run(host, monkeypatch):
    process, link = host
    link.start(*EVERY).result(30)
    link.close()
    for module, addition in [("allocations", "word = lambda: 'new'"), ("main", "pass")]:
        changed = f"ynp_attach.agent.resident.{module}"
        monkeypatch.setitem(sources(), changed, sources()[changed] + addition)
        with Target.open(process.pid) as target:
            link = load_while_reading(process, Loading(target, 30))
            assert link.call("allocations", "word").result(30) == "new"
            link.close()
    assert_clean_exit(process)
