"""Threads that stand still become episodes, unless they are only idle."""

import contextlib
import time

import pytest

from ynp.v1 import common_pb2
from ynp_attach.sampler import Sampler, SamplerSettings
from ynp_attach.target import Target
from ynpd.sessions.episodes import EpisodeLog
from ynpd.sessions.frozen import FrozenWatcher
from ynpd.sessions.settings import SessionSettings

ends = pytest.mark.parametrize("python", ["3.8", "3.15"], indirect=True)


class Watch:
    """Drives a sampler and a watcher as the recorder does."""

    def __init__(self, process, target):
        self.process, self.target, self.log = process, target, EpisodeLog()
        self.announced, self.standing = [], set()
        self.log.subscribe(lambda episode: self.announced.append(episode.name))
        self.start()

    def start(self):
        self.sampler = Sampler(self.target, SamplerSettings(100, still_after_ns=150_000_000))
        self.watcher = FrozenWatcher(self.target, SessionSettings(), self.log)

    def stop(self):
        self.sampler.stop()
        self.sampler.join(10)
        self.drain()
        self.watcher.close()
        self.sampler.close()

    def drain(self):
        batch = self.sampler.drain()
        for report in batch.standstills:
            (self.standing.discard if report.until_ns else self.standing.add)(report.tid)
        self.watcher.on_batch(batch)

    def run(self, statement):
        print(statement, file=self.process.stdin, flush=True)

    def until(self, wanted):
        deadline = time.monotonic() + 20
        while not wanted(found := {each.name: each for each in self.log.episodes()}):
            assert time.monotonic() < deadline, found
            self.sampler.wait(0.03)
            self.drain()
        return found

    def settled(self):
        """The episodes once every thread has been reported."""
        return self.until(lambda _: len(self.standing) == self.target.process.stat().threads)


@pytest.fixture
def watch(launch, python):
    with contextlib.ExitStack() as stack:

        def begin(scene):
            process = launch("hangs.py", scene, python=python)
            watching = Watch(process, stack.enter_context(Target.open(process.pid)))
            stack.callback(watching.stop)
            return watching

        yield begin


def test_waiters_are_grouped_by_what_they_wait_for(watch):
    watching = watch("held_up")
    found = watching.settled()
    groups = {}
    for name, episode in found.items():
        lock = episode.lock
        groups.setdefault((lock.id, lock.type, lock.owner_name), []).append(name)
    assert sorted((*key[1:], sorted(names)) for key, names in groups.items()) == [
        ("", "", ["recv", "timed recv"]),
        ("Condition", "", ["condition 1", "condition 2"]),
        ("Future", "", ["future"]),
        ("Lock", "", ["acquire", "alias", "timed", "with"]),
        ("Lock", "", ["inner"]),
        ("Queue", "", ["put 1", "put 2"]),
        ("RLock", "MainThread", ["condition's lock", "rlock"]),
        ("Semaphore", "", ["semaphore 1", "semaphore 2"]),
        ("Thread", "sleeper", ["join"]),
    ]
    watching.run("print(id(lock), id(other_lock), flush=True)")
    ids = list(map(int, watching.process.stdout.readline().split()))
    assert [found["with"].lock.id, found["inner"].lock.id] == ids
    assert found["rlock"].lock.owner_tid == watching.process.pid
    assert not found["with"].lock.HasField("owner_tid")
    assert not found["recv"].HasField("lock")
    assert found["recv"].state == common_pb2.THREAD_STATE_IO
    innermost = found["with"].frames[0]
    assert (innermost.function, innermost.source) == ("enter", "with manager:")
    assert not any(each.lock.deadlock or each.frames[0].locals for each in found.values())


def test_idle_threads_are_left_out(watch):
    assert watch("idle").settled() == {}


def test_an_idle_uvloop_is_left_out(launch):
    process = launch("hangs.py", "nothing")
    with Target.open(process.pid) as target:
        watching = Watch(process, target)
        watching.run("import uvloop; uvloop.run(forever())")
        process.stdout.readline()
        assert watching.settled() == {}
        watching.stop()


def test_a_cycle_that_closes_later_is_a_deadlock(watch):
    watching = watch("late_deadlock")
    found = watching.settled()
    assert {name: each.lock.deadlock for name, each in found.items()} == {
        "first": False,
        "bystander": False,
    }
    watching.run("go.set()")
    found = watching.until(lambda found: "second" in found)
    assert {name: (each.lock.owner_name, each.lock.deadlock) for name, each in found.items()} == {
        "first": ("second", True),
        "second": ("first", True),
        "bystander": ("first", False),
    }


@ends
def test_the_main_thread_joins_idly_until_that_is_a_deadlock(watch):
    watching = watch("nothing")
    watching.run("rlock.acquire(); start('worker', nested, lock, lambda: input(), rlock).join()")
    watching.until(lambda _: len(watching.standing) == 2)
    assert watching.settled() == {}
    watching.run("")
    found = watching.until(lambda found: len(found) == 2)
    assert found["MainThread"].lock.owner_name == "worker"
    assert all(each.lock.deadlock for each in found.values())


@ends
def test_an_episode_spans_samplers_and_ends_when_its_thread_moves(watch):
    watching = watch("one_waiter")
    first = watching.until(bool)["waiter"]
    watching.stop()
    assert not watching.log.episodes()[0].ongoing
    watching.start()
    assert watching.log.episodes()[0].ongoing
    watching.settled()
    watching.run("lock.release()")
    watching.until(lambda found: not found["waiter"].ongoing)
    (whole,) = watching.log.episodes()
    assert whole.start == first.start
    assert whole.duration_ns > first.duration_ns
    assert watching.announced == ["waiter"]


@ends
def test_a_resumed_episode_ends_even_if_the_new_sampler_never_reports_it(watch):
    watching = watch("one_waiter")
    watching.until(bool)
    watching.stop()
    watching.start()
    watching.run("lock.release()")
    assert watching.until(lambda found: not found["waiter"].ongoing).keys() == {"waiter"}


@ends
def test_a_long_native_call_is_frozen(watch):
    hasher = watch("long_native_call").until(bool)["hasher"]
    assert hasher.state == common_pb2.THREAD_STATE_NATIVE
    assert "pbkdf2_hmac" in hasher.frames[0].source


@ends
def test_a_call_that_keeps_the_gil_is_frozen_with_those_it_starves(watch):
    watching = watch("nothing")
    watching.run("keep_the_gil()")
    found = watching.until(lambda found: len(found) == 2)
    assert found["starved"].state == common_pb2.THREAD_STATE_GIL_WAIT
    assert "PyDLL" in found["MainThread"].frames[0].source
