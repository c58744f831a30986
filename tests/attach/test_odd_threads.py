"""Threads that end badly, call in from C, or are very many."""

import os
import resource
import signal
import subprocess
import sys

from tests import interpreters
from tests.attach.watching import dump_when, in_states, watching
from ynp_attach.dump import dump
from ynp_attach.records import ThreadState
from ynp_attach.target import Target

PRELUDE = "import _thread, ctypes, os, sys, threading, time\nlibc = ctypes.CDLL(None)\nif 1:"


def start(spawn, program, python=None):
    process = spawn(python.path if python else sys.executable, "-c", PRELUDE + program)
    process.stdout.readline()
    return process


def test_a_dump_lists_each_thread_once(spawn):
    program = """
        def nap():
            while True:
                time.sleep(1e-5)
        for _ in range(20):
            _thread.start_new_thread(nap, ())
        print(flush=True)
        input()"""
    with Target.open(start(spawn, program).pid) as target:
        assert {len(dump(target)) for _ in range(20)} == {21}


def test_a_dead_threads_state_is_not_given_to_the_heir_of_its_pthread_id(spawn, python):
    program = """
        def heir():
            print(flush=True)
            time.sleep(999)
        _thread.start_new_thread(lambda: libc.pthread_exit(None), ())
        while len(os.listdir("/proc/self/task")) > 1:
            time.sleep(0.001)
        threading.Thread(target=heir, name="heir").start()
        input()"""
    process = start(spawn, program, python)
    threads = dump_when(process.pid, in_states(heir=ThreadState.SLEEP))
    assert [frame.function.name for frame in threads["heir"].frames[:1]] == ["heir"]


def test_more_threads_than_the_limit_on_open_files(spawn):
    program = """
        for _ in range(200):
            _thread.start_new_thread(time.sleep, (999,))
        print(flush=True)
        input()"""
    process = start(spawn, program)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with Target.open(process.pid) as target:
        room = len(os.listdir("/proc/self/fd")) + 100  # noqa: PTH208
        resource.setrlimit(resource.RLIMIT_NOFILE, (room, limits[1]))
        try:
            threads = dump(target)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert len(threads) == 201


def test_a_job_stop_is_seen_after_the_main_thread_has_exited(spawn):
    program = """
        threading.Thread(target=time.sleep, args=(999,), name="left").start()
        print(flush=True)
        input()
        libc.pthread_exit(None)"""
    process = start(spawn, program)
    with watching(process.pid) as watch:
        watch.more(20)
        print(file=process.stdin, flush=True)
        while (before := watch.samples - watch.ticks) != watch.more(20).samples - watch.ticks:
            assert before
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        assert watch.more(50).runs("left")[-1].state == ThreadState.STOPPED


def test_a_c_thread_is_native_again_after_its_callback(spawn, tmp_path):
    source = "void *run(void (*call)(void)) { call(); for (volatile int go = 1; go;); return 0; }"
    library = tmp_path / "caller.so"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=source, text=True, check=True)
    program = f"""
        @ctypes.CFUNCTYPE(None)
        def callback():
            print(flush=True)
            input()
            print(flush=True)
        run = ctypes.CDLL({str(library)!r}).run
        libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, run, callback)
        time.sleep(999)"""
    process = start(spawn, program, interpreters.require("3.14t"))
    with watching(process.pid) as watch:
        watch.more(20)
        print(file=process.stdin, flush=True)
        process.stdout.readline()
        watch.more(200)
    states = watch.count("state")
    assert states[ThreadState.NATIVE] > states[ThreadState.RUNNING]


def test_blocking_works_where_sigchld_is_ignored(launch):
    process = launch("doings.py", "spin1")
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        with Target.open(process.pid) as target:
            threads = dump(target, blocking=True)
    finally:
        signal.signal(signal.SIGCHLD, before)
    assert threads[0].frames
