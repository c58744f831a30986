"""Stopping threads through the ptrace helper leaves the target as it was."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests import interpreters, truth
from tests.attach.watching import dump_when, in_states, watching
from tests.waiting import until
from ynp_attach.errors import AccessDenied
from ynp_attach.process.stopper import stopper
from ynp_attach.process.tracer import MESSAGE
from ynp_attach.records import ThreadState


def ask(fd, tid):
    with socket.socket(fileno=os.dup(fd)) as helper:
        helper.setblocking(True)
        helper.send(MESSAGE.pack(tid))
        return MESSAGE.unpack(helper.recv(MESSAGE.size))[0]


def await_status(pid, *statuses):
    while psutil.Process(pid).status() not in statuses:
        os.sched_yield()


def test_blocking_keeps_stopping_the_thread_and_gives_true_stacks(launch, python):
    process = launch("chains.py", "generator", 50, python=python)
    switches = psutil.Process(process.pid).num_ctx_switches
    before = switches().voluntary
    with watching(process.pid, blocking=True) as watch:
        watch.more(200)
        # Only a stop makes it give up its CPU, and it may have had none to give at many ticks.
        until(lambda: switches().voluntary - before >= 100)
        stacks = {";".join(names): n for names, n in watch.more(1).count("names").items()}
    assert truth.judge_chains(stacks).impossible <= 0.005
    assert "TracerPid:\t0\n" in Path(f"/proc/{process.pid}/status").read_text()


def test_no_signal_is_lost_and_job_control_still_works(launch):
    process = launch("signals.py")
    with watching(process.pid, 10_000, blocking=True) as watch:
        for _ in range(10):
            for _ in range(200):
                process.send_signal(signal.SIGRTMIN)
            process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED)
            watch.more(5)
            await_status(process.pid, psutil.STATUS_STOPPED)
            process.send_signal(signal.SIGCONT)
            watch.more(20)
    process.terminate()
    assert process.communicate()[0] == "2000\n"
    assert process.returncode == 0


def test_killing_us_while_a_thread_is_held_lets_it_go(launch, spawn):
    process = launch("signals.py")
    program = f"""if 1:
        from tests.attach.process.test_stopper import ask, stopper
        with stopper({process.pid}) as fd:
            input(ask(fd, {process.pid}))"""
    holder = spawn(sys.executable, "-uc", program)
    assert holder.stdout.read(1) == "0"
    helpers = psutil.Process(holder.pid).children(recursive=True)
    holder.kill()
    await_status(process.pid, psutil.STATUS_RUNNING)
    for helper in helpers:
        while psutil.pid_exists(helper.pid) and helper.status() != psutil.STATUS_ZOMBIE:
            os.sched_yield()


def test_a_held_thread_is_let_go_even_if_we_never_say_so(launch):
    process = launch("signals.py")
    with stopper(process.pid) as fd:
        assert ask(fd, process.pid) == 0
        await_status(process.pid, psutil.STATUS_RUNNING)


def test_a_thread_in_uninterruptible_sleep_is_not_left_frozen(spawn, tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    program = f"""import os
print(flush=True)
os.posix_spawnp("true", ["true"], {{}}, file_actions=[(os.POSIX_SPAWN_OPEN, 9, "{fifo}", 0, 0)])
print("woke", flush=True)"""
    process = spawn(sys.executable, "-c", program)
    process.stdout.readline()
    while not psutil.Process(process.pid).children():
        os.sched_yield()
    with stopper(process.pid) as fd:
        assert os.strerror(ask(fd, process.pid)) == "Connection timed out"
        fifo.write_bytes(b"")
        assert process.stdout.readline() == "woke\n"


def test_another_tracer_allows_reading_and_is_named_when_stopping(launch, spawn):
    if not shutil.which("strace"):
        interpreters.lacking("strace")
    process = launch("doings.py", "sleep")
    strace = spawn("strace", "-o", os.devnull, "-p", str(process.pid), stderr=subprocess.PIPE)
    assert "attached" in strace.stderr.readline()
    threads = dump_when(process.pid, in_states(sleep=ThreadState.SLEEP))
    assert threads["sleep"].frames[0].function.name == "sleep"
    with pytest.raises(AccessDenied, match=rf"process {strace.pid} \('strace'\) is tracing"):
        dump_when(process.pid, bool, blocking=True)
