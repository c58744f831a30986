"""The agent leaves a target as it was: through forks, exits, collections and its daemon's end."""

import errno
import os
from pathlib import Path

import pytest

from tests.attach.agent.hosting import EVERYTHING
from tests.attach.agent.loading.policies import ALLOW, IF_EQUAL, LOAD, RETURN, confining, program
from tests.attach.staging import as_root
from tests.waiting import until
from ynp_attach.agent.link import sources
from ynp_attach.agent.records import AllocationsPlan, Kind
from ynp_attach.errors import AttachError

EVERY = Kind.ALLOCATIONS, AllocationsPlan(each=1)
SOME = pytest.mark.parametrize("python", ["3.8", "3.13", "3.14t"], indirect=True)


@pytest.fixture
def host(shared_host, python):
    return shared_host(python)


@pytest.fixture
def own_host(new_host, python):
    return new_host(python)


def recorded_names(host):
    """Those in the stacks of the next batch."""
    stacks = {stack for rows in host.drain().rows.values() for stack in rows.stack.tolist()}
    return {function.name for stack in stacks for function, _ in host.stack(stack)}


def load_again(host, pid):
    host.load(pid)
    host.start(*EVERY)
    host.script("def again(): return bytearray(100)\nagain()")
    assert "again" in recorded_names(host)


FORKING = """
    import ctypes, os, warnings
    def in_child():
        try:
            raise KeyError([bytearray(100) for _ in range(100)])
        except KeyError:
            with open("/proc/self/maps") as maps:
                os._exit("ynp-agent" in maps.read())
    def fork_by(fork):
        child = fork() or in_child()
        assert os.waitpid(child, 0)[1] == 0
"""


def test_a_fork_warns_of_nothing_and_its_child_is_not_recorded(host):
    host.script(FORKING)
    host.run("os.register_at_fork(after_in_parent=lambda: [None for _ in range(3)])")
    host.start(*EVERY)
    host.script("""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(10):
                fork_by(os.fork)
        assert not caught, caught[0]
        def after(): return bytearray(100)
        after()
    """)
    names = recorded_names(host)
    assert "after" in names and "in_child" not in names


def test_no_other_way_to_fork_gives_a_child_that_records(host):
    host.script(FORKING)
    host.run("import subprocess, threading")
    host.start_everything()
    host.script("""
        fork_by(ctypes.PyDLL(None).fork)  # which runs no handler of Python's
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            thread = threading.Thread(target=fork_by, args=[os.fork])
            thread.start(), thread.join()
            assert subprocess.call(["false"], preexec_fn=in_child) == 0
        assert subprocess.call(["true"]) == 0  # by vfork, from 3.10
    """)
    names = recorded_names(host)
    assert "fork_by" in names and "in_child" not in names
    assert not host.errors()


@pytest.mark.parametrize("python", ["3.8", "3.11", "3.13"], indirect=True)
def test_c_code_that_forks_while_the_agent_waits_for_the_gil_gives_a_child_that_runs(host):
    """Such a child would wait for ever for the agent's thread to take the GIL from it."""
    host.script(FORKING)
    host.script("""
        from functools import partial
        libc = ctypes.PyDLL(None)
        steps = [partial(libc.write, 1, b"holding\\n", 8), partial(libc.usleep, 100_000), libc.fork]
        def hold_and_fork():
            return list(map(partial.__call__, map(partial, steps)))[-1]  # with no safe point
    """)
    host.start(*EVERY)
    print("fork_by(hold_and_fork)", file=host.process.stdin, flush=True)
    assert host.process.stdout.readline() == "holding\n"
    host.stop(Kind.ALLOCATIONS)
    assert host.process.stdout.readline() == "done\n"


def test_a_fork_that_began_before_the_load_does_not_wait_for_the_agent(new_host, recent):
    """It has missed the agent's handler, and holds a lock that the agent's thread needs."""
    host = new_host(recent, loaded=False)
    host.script("""
        import ctypes, os, sys, warnings
        from functools import partial
        def await_agent():
            print("done", flush=True)
            while sys.stdin.readline() == "pass\\n":
                print("done", flush=True)
        libc = ctypes.PyDLL(None)
        os.register_at_fork(before=partial(libc.usleep, 100_000))  # the last to run
        os.register_at_fork(before=partial(libc.write, 1, b"holding\\n", 8))
        os.register_at_fork(before=await_agent)
        warnings.simplefilter("ignore", DeprecationWarning)
        assert os.waitpid(os.fork() or os._exit(0), 0)[1] == 0
    """)
    host.load(host.process.pid)
    print(file=host.process.stdin, flush=True)
    assert host.process.stdout.readline() == "holding\n"
    host.start(*EVERY)
    assert host.process.stdout.readline() == "done\n"
    host.finish()


@SOME
@pytest.mark.parametrize("fork", ["os.fork", "ctypes.CDLL(None).fork"])
def test_forks_while_the_agent_is_at_work(host, fork):
    source = f"""
import ctypes, os, select
while not select.select([0], [], [], 0)[0]:
    child = {fork}()
    if not child:
        os._exit(len([bytearray(100) for _ in range(7)]))
    assert os.waitpid(child, 0)[1] == 7 << 8
"""
    print(f"print('forking', flush=True); exec({source!r})", file=host.process.stdin, flush=True)
    assert host.process.stdout.readline() == "forking\n"
    for _ in range(5):
        host.start(*EVERY)
        host.stop(Kind.ALLOCATIONS)
    host.run("pass")
    assert (host.process.stdout.readline(), host.errors()) == ("done\n", "")


@SOME
def test_without_its_exit_handler_the_agent_leaves(host):
    host.start(*EVERY)
    for call in "_clear", "_run_exitfuncs":
        host.run(f"import atexit; atexit.{call}()")
        with pytest.raises(AttachError, match="exit handlers"):
            host.start(*EVERY)
        load_again(host, host.process.pid)


@SOME
def test_a_child_can_have_an_agent_of_its_own(own_host):
    own_host.run("import ctypes, os")
    own_host.start(*EVERY)
    for fork in "os.fork", "ctypes.PyDLL(None).fork":
        child = own_host.script(f"if {fork}(): os._exit(os.wait()[1] != 0)\nprint(os.getpid())")
        load_again(own_host, int(child))
    own_host.finish()


def test_an_exit_amid_requests_and_busy_threads_is_clean(own_host):
    own_host.script("""
        import os, threading, time
        def work():
            while True:
                try:
                    os.read(-1, len(bytearray(100)))
                except OSError:
                    time.sleep(0.001)
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
    """)
    own_host.start_everything()
    for recording in [*EVERYTHING.items()] * 50:
        own_host.link.start(*recording)
    own_host.finish()


@SOME
def test_no_finalizer_runs_on_the_agents_thread(new_host, python):
    host = new_host(python)  # whose first start compiles, and so makes many objects
    host.script("""
        import gc, _thread
        collectors = set()
        gc.callbacks.append(lambda *_: collectors.add(_thread.get_ident()))
        gc.set_threshold(1)
    """)
    host.start(*EVERY)
    host.stop(Kind.ALLOCATIONS)
    question = "print(collectors - {_thread.get_ident()}, gc.get_threshold()[0], gc.isenabled())"
    assert host.run(question) == "set() 1 True"


@SOME
def test_memory_that_cannot_be_backed_is_left_alone_and_the_loss_shown(own_host):
    own_host.start(*EVERY)
    no_memory = program(
        *((LOAD, 0, 0, 0), (IF_EQUAL, 0, 3, 28)),  # madvise
        *((LOAD, 0, 0, 32), (IF_EQUAL, 0, 1, 23)),  # MADV_POPULATE_WRITE
        *((RETURN, 0, 0, 0x50000 | errno.ENOMEM), (RETURN, 0, 0, ALLOW)),
    )
    own_host.run(confining(no_memory))
    own_host.run("for n in range(500): exec(f'def f{n}(): bytearray(100)\\nf{n}()')")
    own_host.stop(Kind.ALLOCATIONS)
    assert "<out of room>" in recorded_names(own_host)
    assert "f499" not in {function.name for function in own_host.functions}
    own_host.finish()


@as_root
def test_nothing_that_the_agent_maps_can_be_truncated(shared_host, recent):
    host = shared_host(recent)
    links = Path(f"/proc/{host.process.pid}/map_files").iterdir()
    ours = {name: link for link in links if "memfd:ynp" in (name := str(link.readlink()))}
    assert len(ours) == 2  # the library and the shared memory
    for link in ours.values():
        with pytest.raises(PermissionError):
            os.truncate(link, 0)


def test_closing_lets_go_of_the_applications_code(new_host, recent):
    host = new_host(recent)
    host.start(*EVERY)
    host.script("""
        import weakref
        code = compile("bytearray(100)", "once", "exec")
        exec(code)
        code = weakref.ref(code)
        assert code()
    """)
    host.link.close()
    until(lambda: host.run("print(code())") == "None")


def test_loading_again_makes_no_more_code(host):
    host.run("import gc, types; gc.disable()")
    count = "print(sum(type(f) is types.FunctionType and '<ynp>' in f.__code__.co_filename"
    count += " for f in gc.get_objects()))"
    host.start(*EVERY)
    host.stop(Kind.ALLOCATIONS)
    before = host.run(count)
    load_again(host, host.process.pid)
    host.stop(Kind.ALLOCATIONS)
    assert host.run(count) == before != "0"


@SOME
def test_a_daemon_with_other_sources_has_those_run(host, monkeypatch):
    host.start(*EVERY)
    for module, addition in [("allocations", "word = lambda: 'new'"), ("main", "pass")]:
        changed = f"ynp_attach.agent.resident.{module}"
        monkeypatch.setitem(sources(), changed, sources()[changed] + addition)
        host.load(host.process.pid)
        assert host.link.call("allocations", "word").result(30) == "new"
