"""The recorder's watchers take our own pause for no hang of the program's."""

import time
from contextlib import closing, contextmanager

from tests.waiting import until
from tests.ynpd.server.harness import tell
from ynp.v1 import common_pb2
from ynp_attach.cpython.asyncio_registry import Registry
from ynp_attach.cpython.frames import thread_states
from ynp_attach.heap.copying.pause import Pause
from ynp_attach.sampler import Sampler, SamplerSettings
from ynp_attach.target import Target
from ynpd.sessions.episodes import EpisodeLog
from ynpd.sessions.frozen import FrozenWatcher
from ynpd.sessions.loop_watch import LoopWatch
from ynpd.sessions.settings import SessionSettings

LIMIT = 0.3  # seconds, for a frozen thread or a stall
THREADS = (
    "import threading, time; lock = threading.Lock(); lock.acquire();"
    "start = lambda name, code: threading.Thread(target=exec, args=(code, globals()), name=name)"
    ".start(); start('ticking', 'while True: time.sleep(0.002)')"
)


def keep(step, seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        step()
        time.sleep(0.01)


def pause(target, log, step):
    with Pause(target.process, 60) as holder, log.pauses.pausing():
        holder.run(lambda: keep(step, 2 * LIMIT))


@contextmanager
def frozen_watch(process):
    log, settings = EpisodeLog(), SamplerSettings(100, still_after_ns=round(LIMIT * 1e9))
    with Target.open(process.pid) as target, closing(Sampler(target, settings)) as sampler:
        watcher = FrozenWatcher(target, SessionSettings(frozen_after=LIMIT), log)
        yield target, log, lambda: watcher.on_batch(sampler.drain())


def named(log, name):
    return [episode for episode in log.episodes() if episode.name == name]


def test_a_frozen_thread_stays_one_episode_and_no_other_is_added(launch):
    process = launch("obedient.py")
    tell(process, f"{THREADS}; start('stuck', 'lock.acquire()')")
    with frozen_watch(process) as (target, log, step):
        until(lambda: step() or named(log, "stuck"))
        pause(target, log, step)
        keep(step, 3 * LIMIT)
        assert [episode.ongoing for episode in named(log, "stuck")] == [True]
        assert common_pb2.THREAD_STATE_STOPPED not in {each.state for each in log.episodes()}
        tell(process, "lock.release()")
        until(lambda: step() or not named(log, "stuck")[0].ongoing)


def test_a_thread_that_hangs_just_before_the_pause_is_found_as_it_is(launch):
    process = launch("obedient.py")
    with frozen_watch(process) as (target, log, step):
        tell(process, f"{THREADS}; start('stuck', 'lock.acquire()')")
        pause(target, log, step)
        (episode,) = until(lambda: step() or named(log, "stuck"))
        assert episode.state == common_pb2.THREAD_STATE_LOCK


def test_a_callback_is_timed_from_the_end_of_the_pause_and_stalls_once(launch):
    process, log = launch("stalling.py", "asyncio"), EpisodeLog()
    print("stepping", file=process.stdin, flush=True)
    assert process.stdout.readline() == "first\n"
    with Target.open(process.pid) as target:
        (thread,) = thread_states(target.memory, target.runtime, process.pid)
        watch = LoopWatch(target, Registry(target), thread, LIMIT, log)
        pause(target, log, watch.poll)
        assert not log.episodes()
        (stall,) = until(lambda: watch.poll() or log.episodes())
        assert log.pauses.total_ns(stall.start.ToNanoseconds()) < 1e6
        pause(target, log, watch.poll)
        keep(watch.poll, 2 * LIMIT)
        assert [episode.ongoing for episode in log.episodes()] == [True]
