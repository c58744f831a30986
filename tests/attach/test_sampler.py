"""The C sampler on real interpreters."""

import contextlib
import dataclasses
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

from tests import interpreters, truth
from tests.attach.watching import Watch, dump_when, in_states, watching
from tests.waiting import until
from ynp_attach.errors import AttachError
from ynp_attach.records import ThreadState
from ynp_attach.sampler import Ending, Sampler, SamplerSettings
from ynp_attach.target import Target

BEFORE_3_11, FROM_3_11 = interpreters.SUPPORTED[:3], interpreters.SUPPORTED[3:]
WAYS = "plain", "coroutine", "callback"


def as_text(watch):
    return {";".join(names): count for names, count in watch.count("names").items()}


# Before 3.11 every way of calling makes the same kind of frame.
@pytest.mark.parametrize(
    ("python", "way"),
    [*zip(BEFORE_3_11, WAYS, strict=True), *itertools.product(FROM_3_11, WAYS)],
    indirect=["python"],
)
def test_fast_chains_give_only_stacks_that_existed(launch, python, way):
    process = launch("chains.py", way, 50, python=python)
    with watching(process.pid, 5000) as watch:
        # A target that waits for a CPU repeats its stack, so a busy machine needs more ticks.
        for _ in range(8):
            verdict = truth.judge_chains(as_text(watch.more(600)))
            if verdict.points_off < 5:
                break
    assert verdict.impossible <= 0.005
    assert verdict.unreadable <= 0.02
    assert verdict.points_off < 10


@pytest.mark.parametrize(
    ("python", "file"),
    [
        *itertools.product(interpreters.SUPPORTED, ["/srv/generated.py"]),
        *itertools.product(["3.8", "3.11", "3.15"], ["<string>"]),  # which is distrusted at once
    ],
    indirect=["python"],
)
def test_a_reused_address_gets_its_new_name(launch, python, file):
    process = launch("reuse.py", file, python=python)
    with watching(process.pid) as watch:
        names = 0
        while names < 20:
            stale, names = truth.judge_reuse(as_text(watch.more(40)))
            assert stale == 0
            assert watch.sampler.ending is None


def test_every_thread_is_in_every_tick_and_repeats_are_one_run(launch, python):
    process = launch("service.py", 12, 4, python=python)
    waiting = {f"wait-{i}": ThreadState.LOCK for i in range(12)}
    dump_when(process.pid, in_states(**waiting))
    with watching(process.pid) as watch:
        watch.more(100).finish()
    assert list(watch.count("thread").values()) == [watch.ticks] * 17
    assert watch.samples == 17 * watch.ticks
    assert len(watch.runs("wait-0")) <= 2  # the flush ended one
    assert all("wake" in names for names in watch.count("names", "wake-0"))


def test_two_spinning_threads_take_turns_with_the_gil(launch):
    process = launch("doings.py", "spin1", "spin2", "sleep")
    dump_when(process.pid, in_states(sleep=ThreadState.SLEEP))
    with watching(process.pid, 1000) as watch:
        watch.more(600)
    # Both count in a tick during which the GIL changed hands.
    assert watch.count("holds_gil")[True] < 1.2 * watch.ticks
    for name in ("spin1", "spin2"):
        states = watch.count("state", name)
        assert min(states[ThreadState.RUNNING], states[ThreadState.GIL_WAIT]) > watch.ticks / 10
    assert watch.count("state", "sleep") == {ThreadState.SLEEP: watch.ticks}


def test_cpu_time_is_the_threads_own_and_goes_to_its_work(launch):
    process = launch("doings.py", "sleep", "shifts")

    def own_clocks():
        print(file=process.stdin, flush=True)
        return Counter(json.loads(process.stdout.readline()))

    dump_when(process.pid, in_states(sleep=ThreadState.SLEEP))
    before = own_clocks()
    with watching(process.pid, 1000) as watch:
        watch.more(1)
        started = own_clocks()
        watch.more(500)
        ending = own_clocks()
        watch.more(20).finish()
    after = own_clocks()
    by_thread = watch.count("thread", weight="cpu_ns")
    assert (ending - started)["shifts"] <= by_thread["shifts"]
    assert by_thread["shifts"] <= (after - before)["shifts"] + 10_000_000  # one scheduler tick
    assert by_thread["sleep"] == 0
    assert watch.count("state", "shifts", "cpu_ns")[ThreadState.SLEEP] == 0
    by_stack = watch.count("names", "shifts", "cpu_ns")
    assert sum(ns for names, ns in by_stack.items() if "work" in names) > by_thread["shifts"] / 2


def test_threads_that_come_and_go_disturb_no_other(launch, python):
    process = launch("doings.py", "churn", "lock", python=python)
    dump_when(process.pid, in_states(lock=ThreadState.LOCK))
    with watching(process.pid) as watch:
        watch.more(200)
        until(lambda: len(watch.more(10).threads) > 10)
    assert list(watch.count("names", "lock").values()) == [watch.ticks]
    assert all("churn" in names for names in watch.count("names", "churn"))
    assert watch.failed.total() <= 0.01 * watch.samples
    assert watch.count("thread").total() == watch.samples


def test_a_rate_that_cannot_be_met_drops_ticks_and_counts_them(launch):
    process = launch("poses.py", 30_000)
    settings = {"duration_ns": 100_000_000}
    with watching(process.pid, 10_000, **settings) as watch:
        watch.more(float("inf"))
        assert watch.sampler.ending is Ending.ELAPSED
    assert watch.lost["late"] > 0
    assert watch.ticks + watch.lost["late"] == pytest.approx(1000, rel=0.1)


@pytest.mark.parametrize(
    ("last_line", "ending"),
    [("os._exit(0)", Ending.EXITED), ("os.execlp('sleep', 'sleep', '99')", Ending.EXECED)],
)
def test_an_exit_or_exec_ends_it_and_keeps_the_data(spawn, last_line, ending):
    process = spawn(sys.executable, "-c", f"import os; print(flush=True); input(); {last_line}")
    process.stdout.readline()
    with watching(process.pid) as watch:
        watch.more(20)
        print(file=process.stdin, flush=True)
        watch.more(float("inf"))
        assert watch.sampler.ending is ending
    assert watch.count("names")[("<module>",)] >= 20
    assert watch.count("thread").total() == watch.ticks
    assert not watch.failed


def test_proc_mem_serves_when_the_vectored_read_is_filtered(launch, tmp_path):
    if not shutil.which("strace"):
        interpreters.lacking("strace")
    process = launch("doings.py")
    dump_when(process.pid, in_states(MainThread=ThreadState.IO))
    program = f"""if 1:
        from tests.attach.watching import watching
        with watching({process.pid}) as watch:
            print(watch.more(50).count("names").most_common(1)[0][0][-1])"""
    strace = ["strace", "-f", "-o", tmp_path / "log", "-e", "trace=process_vm_readv"]
    command = [*strace, "-e", "inject=process_vm_readv:error=ENOSYS", sys.executable, "-c", program]
    assert subprocess.check_output(command, text=True) == "<module>\n"
    assert (tmp_path / "log").read_text().count("INJECTED") == 1


@pytest.mark.parametrize("version", ["3.9", "3.11", "3.14t"])
def test_wrong_offsets_cause_no_crash_or_hang(launch, version):
    process = launch("poses.py", python=interpreters.require(version))
    rng = random.Random(version)
    prefixes = ("interp_", "gil_", "tstate_", "frame_", "code_", "str_", "object_")
    failed = Counter()
    with Target.open(process.pid) as target:
        runtime = target.runtime
        fields = [f.name for f in dataclasses.fields(runtime.layout) if f.name.startswith(prefixes)]
        fields.remove("code_line_format")
        for _ in range(60):
            wrong = {name: rng.choice([0, 8, 16, 24, 72, 500]) for name in rng.sample(fields, 2)}
            layout = dataclasses.replace(runtime.layout, **wrong)
            target.runtime = dataclasses.replace(runtime, layout=layout)
            with (
                contextlib.suppress(AttachError),
                contextlib.closing(Sampler(target, SamplerSettings(None))) as sampler,
            ):
                failed += Watch(sampler).more(float("inf")).failed
    assert failed["broken"]
    assert failed["thread_list"]
    assert process.poll() is None


@pytest.mark.parametrize("version", ["3.11", "3.13", "3.15"])
def test_from_another_cpu_callers_vouch_for_plain_calls(launch, version):
    ours, *theirs = sorted(os.sched_getaffinity(0))
    if not theirs:
        pytest.skip("there is only one CPU")
    process = launch("chains.py", "plain", 50, python=interpreters.require(version))
    os.sched_setaffinity(process.pid, theirs)
    os.sched_setaffinity(0, [ours])
    try:
        with watching(process.pid) as watch:
            verdict = truth.judge_chains(as_text(watch.more(600)))
    finally:
        os.sched_setaffinity(0, [ours, *theirs])
    assert verdict.impossible <= 0.005
    assert verdict.unreadable <= 0.05
    assert watch.retaken > 0


@pytest.mark.parametrize("blocking", [False, True])
def test_a_closed_sampler_leaves_no_descriptor_thread_or_process(launch, blocking):
    process = launch("doings.py", "shifts")
    us = psutil.Process()

    def held():
        names = [task.joinpath("comm").read_text() for task in Path("/proc/self/task").iterdir()]
        return us.num_fds(), names.count("ynp-sampler\n"), len(us.children(recursive=True))

    before = held()
    for _ in range(5):
        with watching(process.pid, blocking=blocking) as watch:
            assert watch.more(10).sampler.cpu_ns > 0
    while held() > before:  # a joined thread leaves /proc a moment later
        os.sched_yield()
