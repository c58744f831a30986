"""A handle stands for one process, whatever becomes of its PID."""

import os
from contextlib import closing

import pytest

from tests.attach.staging import as_root, ask, order, send
from ynp_attach.errors import NoSuchProcess
from ynp_attach.process.handle import Process


@pytest.mark.parametrize("pid", [0, -1, 1 << 22, 1 << 32, 1 << 70])
def test_no_such_pid(pid):
    with pytest.raises(NoSuchProcess, match=f"No such process: {pid}"):
        Process.open(pid)


def test_a_thread_id_names_its_process(launch):
    process = launch("obedient.py")
    order(process, "import threading as t; new = t.Thread(target=t.Event().wait); new.start()")
    send(process, "print(new.native_id)")
    with pytest.raises(NoSuchProcess, match=f"is a thread of process {process.pid}"):
        Process.open(int(process.stdout.readline()))


def test_a_zombie_has_exited(spawn):
    child = spawn("cat")
    with closing(Process.open(child.pid)) as process:
        assert process.alive()
        assert not process.wait(0.001)
        child.kill()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert process.wait(0)
        assert not process.alive()
        with pytest.raises(NoSuchProcess, match="has exited"):
            process.open_memory()


def test_a_reused_pid_gives_nothing(spawn):
    first, second = spawn("cat"), spawn("cat")
    with closing(Process.open(first.pid)) as process:
        first.kill()
        first.wait()
        process.pid = second.pid  # as if the second had been given the first's number
        for read in (process.open_memory, process.stat, lambda: process.read("maps", 100)):
            with pytest.raises(NoSuchProcess):
                read()


def test_a_name_that_imitates_the_fields_after_it(launch):
    child = launch("obedient.py")
    order(child, r"import pathlib; pathlib.Path('/proc/self/comm').write_bytes(b'a) Z 1\n\xff')")
    with closing(Process.open(child.pid)) as process:
        assert (process.stat().name, process.stat().parent) == ("a) Z 1\n\udcff", os.getpid())
        assert process.status().process == child.pid


@as_root
def test_a_proc_of_another_pid_namespace_is_refused():
    assert "another PID namespace" in ask("Target.open(pid)", 1, prefix=("unshare", "-pf"))
