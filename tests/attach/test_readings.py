"""What the sampler records beside stacks: readings of the process, collections and states alone."""

import json
import os

import psutil
import pytest

from tests.attach.watching import dump_when, in_states, watching
from ynp_attach.records import ThreadState
from ynp_attach.sampler import Detail

OFTEN = {"rate_hz": 500, "reading_period_ns": 10_000_000, "date_cpu": True}
GC = "<garbage collection>"


def order(process, chore):
    print(chore, file=process.stdin, flush=True)
    return process.stdout.readline()


def test_readings_agree_with_the_target_and_the_kernel(launch, python):
    process = launch("chores.py", python=python)
    with watching(process.pid, **OFTEN) as watch:
        first = watch.readings(1)[0]
        done = [json.loads(order(process, chore)) for chore in ("collect", "open_files", "grow")]
        readings = watch.readings(3)
    generations = [f"{name}_collections" for name in ("young", "middle", "full")]
    assert [readings[name].sum() for name in generations] == done[0]["collections"]
    assert readings[-1]["open_files"] == first["open_files"] + 10
    assert readings[-1]["open_files"] == psutil.Process(process.pid).num_fds()
    assert readings[-1]["rss_bytes"] - first["rss_bytes"] == pytest.approx(50e6, rel=0.1)
    assert readings["write_bytes"].sum() == pytest.approx(1e6, abs=1000)
    assert readings["cpu_ns"].sum() >= sum(chore["cpu_ns"] for chore in done)
    assert readings["minor_faults"].sum() > 0
    assert readings["context_switches"].sum() > 0
    assert (readings["threads"] == 1).all()
    assert (readings["time_ns"][1:] - readings["span_ns"][1:] == readings["time_ns"][:-1]).all()
    assert (readings["gil_held_ns"] == -1).all() == python.free_threaded


def test_a_thread_that_exits_takes_no_context_switches_with_it(launch):
    process = launch("obedient.py")
    order(process, "import concurrent.futures as cf, time; pool = cf.ThreadPoolExecutor(1)")
    with watching(process.pid, **OFTEN) as watch:
        watch.readings(1)
        order(process, "pool.submit(lambda: [time.sleep(1e-4) for _ in range(500)]).result()")
        watch.readings(3)
        order(process, "pool.shutdown()")
        switches = watch.readings(3)["context_switches"]
    assert switches.min() >= 0 and switches.sum() >= 250


def test_time_in_the_collector_is_a_frame_of_its_own(launch, python):
    process = launch("chores.py", python=python)
    order(process, "collect_for_ever")
    with watching(process.pid) as watch:
        stacks = watch.more(200).count("names")
    assert stacks["<module>", "collect_for_ever", GC] > 0.8 * watch.ticks


@pytest.mark.parametrize("rivals", [0, 2])
def test_a_thread_that_runs_while_a_finaliser_sleeps_is_not_collecting(launch, spawn, rivals):
    one_cpu = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    process = launch("chores.py", prefix=one_cpu if rivals else ())
    for _ in range(rivals):
        spawn(*one_cpu, "sh", "-c", "while :; do :; done")
    order(process, "finalise_for_ever")
    dump_when(process.pid, in_states(spin=ThreadState.RUNNING, MainThread=ThreadState.SLEEP))
    with watching(process.pid) as watch:
        stacks = watch.more(300).count("names", "spin")
    assert sum(count for names, count in stacks.items() if GC in names) <= 0.05 * watch.ticks


def test_threads_too_brief_to_see_lose_none_of_their_time(launch):
    process = launch("chores.py")
    with watching(process.pid, **OFTEN | {"rate_hz": 50}) as watch:
        watch.more(1)
        spent = json.loads(order(process, "brief_threads"))["cpu_ns"]
        by_thread = watch.more(2).finish().count("thread", weight="cpu_ns")
    assert by_thread.total() == pytest.approx(spent, rel=0.05)
    assert by_thread["<Threads too brief to see>"] > spent / 10


def test_states_can_be_kept_without_stacks(launch, python):
    process = launch("doings.py", "spin", "sleep", python=python)
    dump_when(
        process.pid,
        in_states(MainThread=ThreadState.IO, spin=ThreadState.RUNNING, sleep=ThreadState.SLEEP),
    )
    with watching(process.pid, detail=Detail.STATES) as watch:
        watch.more(50)
    assert set(watch.count("names")) == {("<stacks not recorded>",)}
    assert watch.count("state", "spin") == {ThreadState.RUNNING: watch.ticks}
    assert watch.count("state", "sleep") == {ThreadState.SLEEP: watch.ticks}


def test_readings_can_be_taken_without_threads(launch):
    process = launch("doings.py", "spin")
    dump_when(process.pid, in_states(MainThread=ThreadState.IO, spin=ThreadState.RUNNING))
    with watching(process.pid, detail=Detail.NOTHING, **OFTEN) as watch:
        readings = watch.readings(5)
    assert (watch.ticks, watch.runs()) == (0, [])
    assert readings["gil_held_ns"].sum() == readings["ticked_ns"].sum() > 0


def test_a_standstill_is_reported_when_noticed_and_when_it_ends(launch):
    process = launch("doings.py", "lock", "shifts")
    threads = dump_when(process.pid, in_states(lock=ThreadState.LOCK, MainThread=ThreadState.IO))
    with watching(process.pid, 200, still_after_ns=300_000_000) as watch:
        while len(watch.more(5).standstills) < 2:
            pass
        order(process, "wake up, and wait on the same line")
        begun, ended = list(watch.standstills), watch.more(3).standstills[2:]
    assert {(each.tid, each.state, each.until_ns) for each in begun} == {
        (threads["lock"].tid, ThreadState.LOCK, 0),
        (process.pid, ThreadState.IO, 0),
    }
    assert ended[0].tid == process.pid
    assert ended[0].until_ns - ended[0].since_ns >= 300_000_000


@pytest.mark.parametrize("python", ["3.8", "3.11", "3.14t", "3.15"], indirect=True)
def test_a_loop_over_one_native_call_is_no_standstill(launch, python):
    process = launch("hangs.py", "many_native_calls", python=python)
    looper = dump_when(process.pid, in_states(looper=ThreadState.NATIVE))["looper"]
    with watching(process.pid, 200, still_after_ns=80_000_000) as watch:
        while watch.more(10).count("thread", weight="cpu_ns")["looper"] < 120_000_000:
            pass
        watch.finish()
    # A busy machine may keep it from its CPU for long, and then it does stand still.
    spans = [each.until_ns - each.since_ns for each in watch.standstills if each.tid == looper.tid]
    assert max(spans, default=0) < (watch.times[-1] - watch.times[0]) * 0.9
