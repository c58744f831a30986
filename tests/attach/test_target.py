"""Opening a process: every version, and every moment of its life."""

import os
import sys
import time
from pathlib import Path

import pytest

from tests import interpreters
from tests.attach.staging import TARGETS, order, send, until, version_of
from ynp_attach.cpython import runtime
from ynp_attach.errors import BadMemory, NoSuchProcess, NotPython, NotRunning, UnsupportedPython
from ynp_attach.target import Target

OBEDIENT = str(TARGETS / "obedient.py")


def test_every_supported_python(launch, python):
    before = time.time_ns()
    process = launch("obedient.py", python=python)
    with Target.open(process.pid) as target:
        assert target.runtime.version == version_of(process)
        assert target.runtime.flavor == ("free-threaded" if python.free_threaded else "")
        assert len(runtime.interpreters(target.memory, target.runtime)) == 1
        assert target.info.command == (python.path, OBEDIENT)
        assert target.info.app_name == "obedient"
        assert before - 30_000_000 <= target.info.start_time_ns <= time.time_ns()
        assert target.current()
    process.stdin.close()
    assert process.wait() == 0


def test_a_python_that_is_just_starting(spawn, python):
    process = spawn(python.path, OBEDIENT)
    with Target.open(process.pid) as target:
        assert target.runtime.version == process.stdout.readline().split()[1]


@pytest.mark.parametrize("name", ["2.7", "3.6", "3.7"])
def test_old_versions_are_refused_by_name(spawn, name):
    python = interpreters.find(name) or pytest.skip(f"no Python {name}")
    process = spawn(python.path, "-uc", "import sys; print(sys.version); sys.stdin.read()")
    version = process.stdout.readline().split()[0].rstrip("+")
    with pytest.raises(UnsupportedPython, match=f"Python {version}, which is not supported"):
        Target.open(process.pid)


def test_a_debug_build_is_named(launch):
    python = interpreters.find("3.11-dbg") or pytest.skip("no python3.11-dbg")
    process = launch("obedient.py", python=python)
    with Target.open(process.pid) as target:
        assert (target.runtime.version, target.runtime.flavor) == (version_of(process), "debug")


def test_subinterpreters_are_listed_before_the_main_one(launch):
    process = launch("obedient.py", python=interpreters.require("3.14"))
    with Target.open(process.pid) as target:
        main = runtime.interpreters(target.memory, target.runtime)
    order(process, "from concurrent import interpreters; kept = interpreters.create()")
    with Target.open(process.pid) as target:
        assert runtime.interpreters(target.memory, target.runtime)[1:] == main


def test_not_python(spawn):
    process = spawn("cat")
    with pytest.raises(NotPython, match=rf"{process.pid} \('cat'\) is not Python.\n`ynp ps`"):
        Target.open(process.pid)


def test_a_wrapper_lists_its_python_descendants(spawn):
    process = spawn("sh", "-c", '("$@"; :); :', "sh", sys.executable, OBEDIENT)
    process.stdout.readline()
    send(process, "import os; print(os.getpid())")
    pid = int(process.stdout.readline())
    with pytest.raises(NotPython, match=rf"descendants: {pid} \('obedient'\)\.$"):
        Target.open(process.pid)


def test_waiting_for_a_wrapper_to_exec(spawn):
    process = spawn("sh", "-c", 'sleep 0.1; exec "$@"', "sh", sys.executable, OBEDIENT)
    with Target.open(process.pid, wait=60) as target:
        assert target.info.app_name == "obedient"


def test_waiting_ends_when_the_process_does(spawn):
    with pytest.raises(NoSuchProcess, match="has exited"):
        Target.open(spawn("sleep", "0.05").pid, wait=600)


def test_exec_into_another_python_then_into_something_else(launch):
    process = launch("obedient.py", python=interpreters.require("3.9"))
    new = interpreters.require("3.13").path
    with Target.open(process.pid) as target:
        old_memory, birth = target.memory, target.info.birth
        send(process, f"import os; os.execv({new!r}, [{new!r}, {OBEDIENT!r}, 'again'])")
        until(lambda: not target.current())
        with pytest.raises(BadMemory):
            old_memory.read(target.runtime.address, 8)

        target.refresh(wait=60)
        assert target.runtime.version == process.stdout.readline().split()[1]
        assert (target.info.command[-1], target.info.birth) == ("again", birth)
        assert target.current()

        send(process, "import os; os.execvp('cat', ['cat'])")
        until(lambda: not target.current())
        with pytest.raises(NotPython):
            target.refresh(wait=0)

        process.kill()
        assert target.process.wait(60)
        with pytest.raises(NoSuchProcess):
            target.refresh(wait=0)


def test_a_finalising_python(launch, python):
    process = launch("obedient.py", python=python)
    send(
        process,
        "import os, sys; sys.late = type('Late', (), {'__del__': lambda _, w=os.write, r=os.read: "
        "(w(1, b'LATE\\n'), r(0, 1))})(); sys.exit()",
    )
    assert process.stdout.readline() == "LATE\n"
    with pytest.raises(NotRunning, match="shutting down"):
        Target.open(process.pid)


def test_threads_that_come_and_go(launch):
    process = launch("obedient.py")
    order(process, "from threading import Thread; churn = lambda t: (t.start(), t.join())")
    send(process, "while True: churn(Thread())")
    for _ in range(20):
        with Target.open(process.pid) as target:
            assert target.runtime.version == version_of(process)


def test_a_process_whose_first_thread_has_exited(launch):
    process = launch("obedient.py")
    order(process, "import threading; threading.Thread(target=threading.Event().wait).start()")
    send(process, "import ctypes; ctypes.CDLL(None).syscall(60, 0)")  # exit, not exit_group
    until(lambda: ") Z " in Path(f"/proc/{process.pid}/stat").read_text())
    with Target.open(process.pid) as target:
        assert target.info.app_name == "obedient"
        assert target.current()


def test_no_descriptor_is_left_open(launch, spawn):
    python, other = launch("obedient.py"), spawn("cat")
    before = set(Path(f"/proc/{os.getpid()}/fd").iterdir())
    with Target.open(python.pid) as target:
        target.refresh(wait=0)
    target.close()
    with pytest.raises(NotPython):
        Target.open(other.pid)
    assert set(Path(f"/proc/{os.getpid()}/fd").iterdir()) <= before
