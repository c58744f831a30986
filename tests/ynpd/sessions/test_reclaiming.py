"""Forgotten sessions and freed blocks are given back, which Python, NumPy and glibc would not."""

import gc
import weakref

import psutil
import pytest

from tests.soak.flatness import read
from tests.waiting import until
from tests.ynpd.server.harness import tell
from ynpd.server.options.parsing import parse_daemon_options
from ynpd.sessions import reclaiming
from ynpd.sessions.host import Host


@pytest.fixture
def registry(tmp_path, monkeypatch):
    monkeypatch.setattr(reclaiming, "_COST_SHARE", 1)
    monkeypatch.setattr(reclaiming, "_FIRST_WAIT_SECONDS", 0.05)
    settings, defaults = parse_daemon_options([f"state_dir={tmp_path}", "telemetry_limit=100ms"])
    host = Host(settings.host, defaults)
    host.start()
    gc.freeze()  # or each collection goes through all that the other tests have loaded
    gc.disable()
    yield host.registry
    gc.enable()
    gc.unfreeze()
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


def test_what_threads_and_numpy_have_freed_goes_back(launch):
    process = launch("obedient.py")

    def kept_kib(statement):
        before = read(process.pid).memory_kib
        assert tell(process, f"{statement}; trim_heap()")
        return read(process.pid).memory_kib - before

    kept_kib("from ynpd.sessions.reclaiming import *; tune_malloc(); import numpy, threading")
    thread = "t = threading.Thread(target=lambda: [len(b'x' * (n << 20)) for n in (20, 16)])"
    arenas = thread_arenas(process.pid)
    assert kept_kib(f"{thread}; t.start(); t.join()") < 4096
    assert thread_arenas(process.pid) == arenas

    cached = kept_kib("[len([numpy.ones(n, 'u1') for _ in range(16)]) for n in range(2048)]")
    assert cached + kept_kib("empty_numpy_cache()") < 1024


def thread_arenas(pid):
    """glibc reserves 64 MiB for each, of which it has yet to open the most."""
    maps = psutil.Process(pid).memory_maps(grouped=False)
    return sum(each.perms == "---p" and each.size > 32 << 20 for each in maps)
