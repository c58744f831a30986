"""Memory snapshots through a real daemon: those that it refuses, and those it takes unasked."""

from pathlib import Path

import psutil
import pytest

import ynp
from tests.waiting import until
from tests.ynpd.server.harness import tell
from tests.ynpd.sessions.heap.leaking import orders
from tests.ynpd.sessions.unattended import daemon_with, log_of
from ynp.v1.session_pb2 import RECORDING_STATE_PENDING
from ynpd.sessions.triggers.automatic import MemoryReached
from ynpd.sessions.triggers.memory_limit import memory_limit_bytes

MIB = 1 << 20


def heaps(daemon):
    return [each for each in daemon.snapshots() if each.info.heap_objects]


def test_what_cannot_be_captured_or_viewed_is_refused(daemon, shop):
    session = daemon.attach(shop.pid)
    with pytest.raises(ynp.WrongState, match="no memory snapshot of"):
        session.classes()
    with pytest.raises(ynp.WrongState, match="holds no heap"):
        session.capture().classes()
    with pytest.raises(ynp.InvalidArgument, match="Only a memory snapshot"):
        session.capture(dict_keys=True)


def test_used_mem_fires_once_and_again_after_memory_has_fallen(daemon, shop):
    level = psutil.Process(shop.pid).memory_info().rss + 20 * MIB
    session = daemon.attach(shop.pid, [f"used_mem={level}B"])
    assert not heaps(daemon)
    tell(shop, f"shop.blob = b'x' * {30 * MIB}")
    (first,) = until(lambda: heaps(daemon))

    tell(shop, "del shop.blob")
    session.set_triggers("every 1s\n log Tick")  # a look takes place between two of these
    until(lambda: log_of(daemon, session).count(" Tick") >= 2)
    assert len(heaps(daemon)) == 1
    tell(shop, f"shop.again = b'x' * {30 * MIB}")
    (second,) = until(lambda: heaps(daemon)[1:])
    assert [each.paths().rows[0].path.text for each in (first, second)] == [
        "shop.blob",
        "shop.again",
    ]


@pytest.mark.parametrize("level", [1000, 0.5])
def test_the_level_of_used_mem_lasts_until_the_rss_is_well_under_it(level):
    class Senses:
        def __init__(self, rss):
            self.rss_bytes, self.memory_limit_bytes = lambda: rss, lambda: 2000

    event = MemoryReached(level)
    found = [bool(event.look(Senses(rss))) for rss in (999, 1000, 950, 1000, 899, 950, 1001)]
    assert found == [False, True, True, True, False, False, True]


def test_the_daemons_used_mem_is_a_share_of_the_limit_and_spares_a_passing_look(shop):
    limit = memory_limit_bytes(Path(f"/proc/{shop.pid}/cgroup").read_bytes())
    with daemon_with(f"used_mem={100 * MIB / limit:.6f}%") as daemon:
        look = daemon.attach(shop.pid, while_watched=True)
        assert not [each for each in look.info.options if "used_mem" in each]
        assert [each for each in daemon.attach(shop.pid).info.options if "used_mem" in each]
        assert until(lambda: heaps(daemon))


def test_a_capture_leaves_a_loaded_agent_recording(daemon, shop):
    session = daemon.attach(shop.pid)
    session.start("exceptions")

    def is_pending():
        tell(shop, "pass")  # the agent loads once the process runs Python code
        return RECORDING_STATE_PENDING in [each.state for each in session.status().recordings]

    def divisions(source):
        return sum(row.count for row in source.exceptions().rows if row.name == "ZeroDivisionError")

    def raised_so_far(count):
        tell(shop, r"exec('try: 1 / 0\nexcept ZeroDivisionError: pass')")
        until(lambda: divisions(session) == count)

    until(lambda: not is_pending())
    raised_so_far(1)
    snapshot = session.capture(memory=True)
    raised_so_far(2)
    assert orders(snapshot) == 20_000
    assert divisions(snapshot) == 1


def test_periodic_mem_captures_the_children_of_a_shell_and_is_retained(launch):
    shell = launch("obedient.py", prefix=["sh", "-c", '"$@"; :', "sh"])
    (child,) = psutil.Process(shell.pid).children()
    with daemon_with("keep_size=1K") as daemon:
        parent = daemon.attach(shell.pid, ["children", "periodic_mem=1"])
        (session,) = until(lambda: [s for s in daemon.sessions() if s.info.pid == child.pid])
        with pytest.raises(ynp.NotPython, match="one of its children"):
            parent.capture(memory=True)
        until(lambda: log_of(daemon, session).count("Saved the snapshot") >= 2)
        parent.detach(discard=True)
        (kept,) = until(lambda: len(found := heaps(daemon)) == 1 and found)
        assert "periodic_mem" not in log_of(daemon, parent)
        assert kept.info.app_name == session.info.app_name
