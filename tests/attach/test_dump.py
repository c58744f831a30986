"""Dumps of real interpreters, against what those say of themselves."""

import json
import os
import signal
from pathlib import Path

import psutil
import pytest

from tests import interpreters
from tests.attach.watching import dump_when, in_states
from ynp_attach.records import ThreadState


def as_python_sees_it(thread):
    return [[frame.function.name, frame.function.file, frame.line] for frame in thread.frames]


def check_poses(pid, truth, **options):
    threads = dump_when(pid, in_states(**dict.fromkeys(truth, ThreadState.LOCK)), **options)
    assert list(threads)[0] == "MainThread"  # noqa: RUF015
    assert len(threads) == len(truth) + 1
    for name, expected in truth.items():
        assert as_python_sees_it(threads[name]) == expected["frames"]
    return threads


def test_every_kind_of_frame_equals_the_traceback(launch, python):
    process = launch("poses.py", python=python)
    truth = json.loads(process.ready)
    threads = check_poses(process.pid, truth)
    assert {name: threads[name].tid for name in truth} == {k: v["tid"] for k, v in truth.items()}
    innermost, *_, outermost = threads["init"].frames
    assert innermost.source.strip() == "gate.acquire(arrived.release() or True)"
    assert (innermost.function.module, outermost.function.module) == ("__main__", "threading")


def test_debians_static_build(launch):
    if not Path("/usr/bin/python3.11").exists():
        interpreters.lacking("Debian's python3.11")
    process = launch("poses.py", python=interpreters.Interpreter("3.11", "/usr/bin/python3.11"))
    check_poses(process.pid, json.loads(process.ready))


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_a_stack_10000_deep_is_whole(launch, version):
    process = launch("poses.py", 10_000, python=interpreters.require(version))
    check_poses(process.pid, json.loads(process.ready))


def test_a_stack_past_the_limit_keeps_its_inner_frames_and_is_marked(launch):
    process = launch("poses.py", 40_000)
    frames = as_python_sees_it(dump_when(process.pid, in_states(depth=ThreadState.LOCK))["depth"])
    assert frames[:-1] == json.loads(process.ready)["depth"]["frames"][:32768]
    assert frames[-1][0] == "<truncated>"


@pytest.mark.skipif(os.geteuid(), reason="making a PID namespace needs root")
@pytest.mark.parametrize("version", ["3.8", "3.13"])
def test_thread_ids_are_the_hosts_in_a_pid_namespace(launch, version):
    prefix = ["unshare", "--pid", "--fork", "--mount-proc"]
    wrapper = launch("poses.py", python=interpreters.require(version), prefix=prefix)
    pid = int(Path(f"/proc/{wrapper.pid}/task/{wrapper.pid}/children").read_text())
    truth = json.loads(wrapper.ready)
    threads = check_poses(pid, truth)
    for name, expected in truth.items():
        status = Path(f"/proc/{pid}/task/{threads[name].tid}/status").read_text()
        assert f"NSpid:\t{threads[name].tid}\t{expected['tid']}\n" in status


def test_a_forked_child_has_its_own_thread_id(spawn, python):
    program = "import os, sys\nif os.fork(): os.wait()\nprint(os.getpid(), flush=True); input()"
    pid = int(spawn(python.path, "-c", program).stdout.readline())
    main = dump_when(pid, in_states(MainThread=ThreadState.IO))["MainThread"]
    assert (main.tid, as_python_sees_it(main)) == (pid, [["<module>", "<string>", 3]])


def test_states_and_the_gil_are_told_apart(launch, python):
    process = launch("doings.py", "native", "sleep", "lock", "read", "spin", python=python)
    expected = in_states(
        native=ThreadState.NATIVE,
        sleep=ThreadState.SLEEP,
        lock=ThreadState.LOCK,
        read=ThreadState.IO,
        MainThread=ThreadState.IO,
        spin=ThreadState.RUNNING,
    )
    threads = dump_when(process.pid, expected)
    holders = [name for name, thread in threads.items() if thread.holds_gil]
    assert holders == ([] if python.free_threaded else ["spin"])


def test_a_thread_can_sleep_with_the_gil_while_others_wait_for_it(launch):
    process = launch("doings.py", "spin", "hog")
    threads = dump_when(process.pid, in_states(hog=ThreadState.SLEEP, spin=ThreadState.GIL_WAIT))
    assert (threads["hog"].holds_gil, threads["spin"].holds_gil) == (True, False)


def test_a_thread_that_python_does_not_know_is_listed_without_frames(launch):
    process = launch("doings.py", "foreign")
    threads = dump_when(process.pid, lambda t: len(t) == 3 and "foreign" in t)
    assert [bool(thread.frames) for thread in threads.values()] == [True, True, False]


@pytest.mark.parametrize("blocking", [False, True])
def test_a_stopped_target_is_read_and_left_stopped(launch, blocking):
    process = launch("doings.py", "sleep", "spin")
    dump_when(process.pid, in_states(spin=ThreadState.RUNNING, sleep=ThreadState.SLEEP))
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    dump_when(process.pid, bool)  # which waits until each thread has left its CPU
    switches = psutil.Process(process.pid).num_ctx_switches
    before = switches()
    threads = dump_when(process.pid, bool, blocking=blocking)
    assert {thread.state for thread in threads.values()} == {ThreadState.STOPPED}
    assert threads["spin"].frames[0].function.name == "spin"
    assert switches() == before
    assert "T (stopped)" in Path(f"/proc/{process.pid}/status").read_text()


@pytest.mark.parametrize("version", ["3.14", "3.15"])
def test_a_stack_goes_on_into_a_sub_interpreter(launch, version):
    process = launch("nested_interpreter.py", python=interpreters.require(version))
    main = dump_when(process.pid, in_states(MainThread=ThreadState.IO))["MainThread"]
    names = [frame.function.name for frame in main.frames]
    assert names == ["inside", "<module>", "Interpreter.exec", "outside", "<module>"]
