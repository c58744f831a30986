"""What happens while a real daemon holds a process for a memory snapshot."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

import ynp
from tests.waiting import until
from tests.ynpd.server.harness import tell
from tests.ynpd.sessions.heap.jobs import is_gone, status_of
from tests.ynpd.sessions.unattended import daemon_with
from ynp.v1 import common_pb2
from ynpd.server.embedded import Embedded

GATED = Path(__file__).with_name("gated")
LOOP = (  # nearly always in a callback, and never for long
    "import asyncio, threading, time; loop = asyncio.new_event_loop();"
    "step = lambda: (time.sleep(0.005), loop.call_soon(step)); loop.call_soon(step);"
    "threading.Thread(target=loop.run_forever).start()"
)


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    return tmp_path_factory.mktemp("held") / "gate"


def gated_daemon(gate):
    return daemon_with("max_pause=1h", prefix=["env", f"PYTHONPATH={GATED}", f"GATE={gate}"])


@pytest.fixture(scope="module")
def daemon(gate):
    with gated_daemon(gate) as client:
        yield client


@contextmanager
def holding(session, gate):
    """Give the call, in the middle of its pause."""
    gate.unlink(missing_ok=True)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(session.capture, memory=True)
        try:
            until(gate.exists)
            assert status_of(session.info.pid)["State"].startswith("t")
            yield call
        finally:
            gate.write_text("open")


def test_kill_9_of_the_daemon_lets_the_process_go_and_ends_the_copy(gate, shop):
    with gated_daemon(gate) as daemon, holding(daemon.attach(shop.pid), gate) as call:
        job, holder = psutil.Process(daemon.process.pid).children(recursive=True)
        daemon.process.kill()
        assert tell(shop, "pass") == "DONE\n"
        until(lambda: is_gone(job) and is_gone(holder))
        assert status_of(shop.pid)["TracerPid"] == "0"
        assert isinstance(call.exception(), ynp.Error)
        assert not list((daemon.state / "snapshots").glob("*.ynp"))


def test_others_who_would_stop_it_are_told_why_they_cannot(daemon, gate, shop):
    session, told = daemon.attach(shop.pid), "a memory snapshot of it is being taken.\nTry again"
    with holding(session, gate) as call:
        with pytest.raises(ynp.Error, match=told):
            session.start("exceptions")
        with (
            Embedded() as other,
            ynp.connect(other.address) as client,
            pytest.raises(ynp.Error, match=told),
        ):
            client.attach(shop.pid).capture(memory=True)
    assert call.result().info.heap_objects
    assert tell(shop, "pass") == "DONE\n"


def test_no_session_on_the_process_takes_the_pause_for_a_stall_or_a_hang(daemon, gate, shop):
    tell(shop, LOOP)
    sessions = [daemon.attach(shop.pid, ["frozen_after=1s"]) for _ in range(2)]
    tell(shop, "go = threading.Event(); loop.call_soon_threadsafe(go.wait)")
    until(lambda: all(each.stalls().rows for each in sessions))  # so both watch the loop
    tell(shop, "go.set()")
    with holding(sessions[0], gate) as call:
        time.sleep(1.5)  # the length of the pause
    assert call.result().info.heap_objects
    for session in sessions:
        found = [*session.stalls().rows, *session.frozen().rows]
        assert common_pb2.THREAD_STATE_STOPPED not in [each.state for each in found]
