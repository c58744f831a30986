"""Triggers fire once for each episode that a real daemon's recorder finds."""

import pytest

from tests.waiting import until
from tests.ynpd.sessions.unattended import daemon_with, fired, logged


@pytest.fixture(scope="module")
def daemon():
    with daemon_with() as client:
        yield client


@pytest.fixture
def attach(daemon, launch):
    def begin(*events):
        target = launch("hangs.py", "nothing")
        options = ["frozen_after=300ms", "recorder_rate=50"]
        session = daemon.attach(target.pid, options, shared=True)
        session.set_triggers("".join(f"{event}\n log Seen\n" for event in events))
        return session, lambda statement: print(statement, file=target.stdin, flush=True)

    return begin


def test_frozen_fires_for_each_thread_and_deadlock_for_the_cycle(daemon, attach):
    session, run = attach("frozen", "deadlock", "frozen max 1", "frozen cooldown 1h", "stall")
    run("late_deadlock()")
    until(lambda: fired(session) == [2, 0, 1, 1, 0])
    run("go.set()")
    until(lambda: fired(session) == [3, 1, 1, 1, 0])
    logged(daemon, session, "threads 'second', 'first' are in a deadlock")
    run("one_waiter()")
    until(lambda: fired(session) == [4, 1, 1, 1, 0])
    logged(daemon, session, "thread 'waiter' is frozen in 'enter'")


def test_a_cycle_that_is_found_whole_fires_once(attach):
    session, run = attach("frozen", "deadlock")
    run("late_deadlock(); go.set()")
    until(lambda: fired(session)[0] == 3)
    run("one_waiter()")
    until(lambda: fired(session) == [4, 1])


def test_stall(attach):
    session, run = attach("stall")
    run("loop = asyncio.new_event_loop(); start('loop', loop.run_forever)")
    for count in (1, 2):
        run("seen = threading.Event(); loop.call_soon_threadsafe(seen.wait)")
        until(lambda: fired(session) == [count])  # noqa: B023
        run("seen.set()")
        until(lambda: not any(stall.ongoing for stall in session.stalls().rows))
