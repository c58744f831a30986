"""Stalls of real event loops, seen by a watcher that a real sampler tells of them."""

import contextlib
import math
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest

from tests import interpreters, web_load
from tests.waiting import until
from ynp.v1 import common_pb2
from ynp_attach.cpython.asyncio_registry import Registry
from ynp_attach.cpython.frames import thread_states
from ynp_attach.sampler import Sampler, SamplerSettings
from ynp_attach.target import Target
from ynpd.sessions import stalls as stall_watching
from ynpd.sessions.episodes import EpisodeLog
from ynpd.sessions.loop_watch import LONGEST_POLL, LoopWatch
from ynpd.sessions.settings import SessionSettings
from ynpd.sessions.stalls import StallWatcher


@contextlib.contextmanager
def watched(pid):
    log = EpisodeLog()
    with (
        Target.open(pid) as target,
        contextlib.closing(StallWatcher(target, SessionSettings(), log)) as watcher,
    ):
        with contextlib.closing(Sampler(target, SamplerSettings(None))) as sampler:
            assert sampler.join(10)
            watcher.on_batch(sampler.drain())
        yield log


def is_held(log, function):
    return any(function in [frame.function for frame in each.frames] for each in log.ongoing())


def stalls_of(process, orders):
    """Each stall lasts until it has been seen, however late the watcher is."""
    with watched(process.pid) as log:
        for order in orders:
            until(lambda: not log.ongoing())
            print(order, file=process.stdin, flush=True)
            if order not in ("idle", "saturated"):
                until(partial(is_held, log, "sleeping" if order == "callback" else order))
                process.send_signal(signal.SIGUSR1)
            assert process.stdout.readline() == "done\n"
    return log.episodes()


def test_each_long_callback_is_a_stall_and_nothing_else_is(launch):
    pythons = [(interpreters.require(name), "asyncio") for name in interpreters.SUPPORTED]
    pythons.append((None, "uvloop"))
    processes = [launch("stalling.py", loop, "held", python=python) for python, loop in pythons]
    orders = ["idle", "sleeping", "saturated", "callback", "switching"]
    with ThreadPoolExecutor(len(processes)) as pool:  # they mostly sleep
        found = list(pool.map(lambda process: stalls_of(process, orders), processes))

    for (python, _), process, stalls in zip(pythons, processes, found, strict=True):
        functions = [stall.frames[0].function for stall in stalls]
        assert functions == ["sleeping", "sleeping", "switching"], python
        if python is None or python.minor >= 11:
            assert [stall.task for stall in stalls] == ["sleeping", "", "switching"], python
        for stall in stalls:
            assert (stall.name, stall.tid, stall.ongoing) == ("MainThread", process.pid, False)
            assert stall.duration_ns >= 0.2e9
        assert stalls[1].frames[0].source == "time.sleep(SECONDS)"
        assert stalls[1].state in (common_pb2.THREAD_STATE_SLEEP, common_pb2.THREAD_STATE_IO)


def test_time_that_the_watcher_missed_does_not_go_to_the_next_stack_it_sees(launch, monkeypatch):
    process, log, now = launch("stalling.py", "asyncio"), EpisodeLog(), 0.0
    clock = SimpleNamespace(monotonic=lambda: now, time_ns=time.time_ns)
    monkeypatch.setattr("ynpd.sessions.loop_watch.time", clock)

    def step(order, answer):
        print(order, file=process.stdin, flush=True)
        assert process.stdout.readline() == f"{answer}\n"

    step("stepping", "first")
    with Target.open(process.pid) as target:
        (thread,) = thread_states(target.memory, target.runtime, process.pid)
        watch = LoopWatch(target, Registry(target), thread, 0.2, log)
        for _ in range(4):
            now += 0.05
            watch.poll()
        now += 0.4  # starved until just before the callback ends
        step("", "last")
        watch.poll()
        watch.end()
    (stall,) = log.episodes()
    assert (stall.frames[0].function, stall.duration_ns) == ("first", 0.55e9)


def test_a_stall_that_ends_as_it_is_proven_has_its_task(launch, monkeypatch):
    process, log, now = launch("stalling.py", "asyncio"), EpisodeLog(), 0.0
    clock = SimpleNamespace(monotonic=lambda: now, time_ns=time.time_ns)
    monkeypatch.setattr("ynpd.sessions.loop_watch.time", clock)
    print("stepping", file=process.stdin, flush=True)
    assert process.stdout.readline() == "first\n"
    with Target.open(process.pid) as target:
        (thread,) = thread_states(target.memory, target.runtime, process.pid)
        watch = LoopWatch(target, Registry(target), thread, 0.2, log)
        for _ in range(4):
            now += 0.05
            watch.poll()
        look = watch._loop.look

        def last_look():
            seen, watch._loop.look = look(), look
            print("\n", file=process.stdin, flush=True)
            assert [process.stdout.readline() for _ in range(2)] == ["last\n", "done\n"]
            return seen

        watch._loop.look = last_look
        now += 0.1
        watch.poll()
        watch.end()
    assert [stall.task for stall in log.episodes()] == ["stepping"]


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_a_stall_is_found_after_polls_have_become_rarer(launch, monkeypatch, loop):
    monkeypatch.setattr("ynpd.sessions.stalls._QUIET_SECONDS", 0.1)
    (stall,) = stalls_of(launch("stalling.py", loop, "held"), ["idle", "callback", "idle"])
    assert stall.frames[0].function == "sleeping"


def test_the_rarest_polls_leave_enough_of_half_a_second_to_prove_a_stall():
    pause = stall_watching._pause(LONGEST_POLL, [SimpleNamespace(active_at=-math.inf)])
    assert LONGEST_POLL < pause <= (0.5 - SessionSettings().stall_after) / 2 + 1e-9


def test_the_loop_is_found_in_each_patch_release_of_3_13(launch):
    interpreters.require("3.13")
    for python in interpreters.every("3.13"):
        process = launch("stalling.py", "asyncio", "held", python=python)
        stalls = stalls_of(process, ["idle", "sleeping"])
        assert [stall.task for stall in stalls] == ["sleeping"], python


def test_a_stall_of_quick_calls_has_a_real_stack(launch, python):
    (stall,) = stalls_of(launch("stalling.py", "asyncio", "held", python=python), ["calling"])
    calls = [frame.function for frame in stall.frames]
    own = calls[: calls.index("stall")][::-1]
    assert own[0] == "calling"
    assert own[1:] in ([], ["inner"], ["outer"], ["outer", "inner"])


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_uvicorn_under_load(launch, loop):
    process = launch("web_app.py", loop)
    port = int(process.ready)
    web_load.get(port, "/")
    with watched(process.pid) as log, web_load.load(port, clients=3):

        def found():
            return {stall.frames[0].function for stall in log.episodes()}

        for _ in range(50):
            web_load.get(port, "/")
        for name in "sleeping", "spinning":  # again, if this process was too slow to see it
            until(lambda name=name: web_load.get(port, f"/{name}") or name in found())
    assert found() == {"sleeping", "spinning"}
    assert all(stall.task.startswith("Task-") for stall in log.episodes())


def test_a_stall_that_began_before_we_came_is_reported_while_it_lasts(launch):
    with watched(launch("awaits.py", "everything").pid) as log:
        (stall,) = until(log.episodes)
    assert (stall.ongoing, stall.frames[0].function) == (True, "block")
    assert not log.episodes()[0].ongoing


def test_a_program_without_a_loop_gets_no_thread(launch):
    with watched(launch("service.py").pid):
        assert "stalls" not in [thread.name for thread in threading.enumerate()]
