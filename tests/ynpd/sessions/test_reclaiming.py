"""Forgotten sessions and large blocks are given back, which Python and glibc would not do."""

import gc
import weakref

import pytest

from tests.soak.flatness import read
from tests.ynpd.server.harness import tell
from tests.ynpd.sessions.unattended import until
from ynpd.server.options.parsing import parse_daemon_options
from ynpd.sessions import reclaiming
from ynpd.sessions.host import Host


@pytest.fixture
def registry(tmp_path, monkeypatch):
    # A collection of this process takes far longer than one of a daemon.
    monkeypatch.setattr(reclaiming, "_COST_SHARE", 1)
    monkeypatch.setattr(reclaiming, "_FIRST_WAIT_SECONDS", 0.05)
    settings, defaults = parse_daemon_options([f"state_dir={tmp_path}", "telemetry_limit=100ms"])
    host = Host(settings.host, defaults)
    host.start()
    gc.disable()
    yield host.registry
    gc.enable()
    host.close()


def test_an_expired_and_a_discarded_session_are_freed(registry, launch):
    target = launch("obedient.py")
    expired, discarded = (weakref.ref(registry.attach(target.pid, {})) for _ in range(2))
    buffers = [weakref.ref(each().holdings) for each in (expired, discarded)]
    registry.detach(discarded(), discard=True)
    target.kill()
    until(lambda: not any(each() for each in buffers))


def test_one_that_a_call_still_holds_is_freed_later(registry, launch):
    target = launch("obedient.py")
    held = registry.attach(target.pid, {})
    other = weakref.ref(registry.attach(target.pid, {}))
    registry.detach(held, discard=True)
    registry.detach(other(), discard=True)
    until(lambda: not other())
    held = weakref.ref(held)
    until(lambda: not held())


def test_a_large_block_that_a_thread_has_freed_goes_back(launch):
    process = launch("obedient.py")
    tell(process, "import threading; from ynpd.sessions.reclaiming import *; unmap_large_blocks()")
    before = read(process.pid).memory_kib
    tell(process, "t = threading.Thread(target=lambda: [len(b'x' * (n << 20)) for n in (20, 16)])")
    assert tell(process, "t.start(); t.join(); trim_heap()")
    assert read(process.pid).memory_kib - before < 4096
