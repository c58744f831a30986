"""The daemon inside another process, where faults can also be injected."""

import subprocess
import sys
import threading

import pytest

from tests.ynpd.server.harness import ENDED, RUNNING, Remote, refusal
from ynp_attach.sampler import Sampler
from ynpd.server.embedded import Embedded
from ynpd.sessions import attachment

DUMP = """
import sys, ynp
from ynpd.server.embedded import Embedded
with Embedded() as daemon, ynp.connect(daemon.address) as client:
    assert client.dump(int(sys.argv[1])).threads
print(*sys.modules)
"""


@pytest.fixture
def embedded():
    with Embedded() as daemon:
        remote = Remote(daemon.address.removeprefix("unix:"))
        remote.open_file = daemon.open_file
        with remote.channel:
            yield remote


def test_it_leaves_nothing_behind(launch):
    with Embedded() as daemon:
        remote = Remote(daemon.address.removeprefix("unix:"))
        assert remote.socket.parent.stat().st_mode & 0o077 == 0
        session = remote.attach(launch("obedient.py").pid, "sampling")
        remote.until_sampled(session)
        remote.capture(session)
        (thread,) = (each for each in threading.enumerate() if session.id in each.name)
    remote.channel.close()
    thread.join(30)
    assert not thread.is_alive()
    assert not remote.socket.parent.exists()


def test_files_are_opened_by_id(embedded, launch, tmp_path):
    session = embedded.sample(embedded.attach(launch("obedient.py").pid))
    path = tmp_path / "saved.ynp"
    path.write_bytes(b"".join(part.data for part in embedded.export(session.id, "ynp")))
    assert embedded.grid(embedded.open_file(path)) == embedded.grid(session.id)
    refusal("NOT_FOUND", embedded.grid, str(path))
    refusal("BAD_SNAPSHOT", embedded.grid, embedded.open_file(tmp_path / "missing.ynp"))


def test_a_dump_loads_nothing_heavy(launch):
    command = [sys.executable, "-c", DUMP, str(launch("obedient.py").pid)]
    loaded = set(subprocess.check_output(command, text=True).split())
    heavy = {"numpy", "psutil", "grpc_health.v1", "grpc_reflection.v1alpha", "ynpd.analysis"}
    assert not loaded & heavy


def test_a_stuck_read_holds_up_nothing_else(embedded, launch, monkeypatch):
    pid = launch("obedient.py").pid
    armed, entered, released = threading.Event(), threading.Event(), threading.Event()
    samplers, drain = [], Sampler.drain

    def stuck_drain(sampler, flush=False):
        samplers.append(sampler)
        if armed.is_set() and sampler is samplers[0]:
            entered.set()
            released.wait()
        return drain(sampler, flush)

    monkeypatch.setattr(Sampler, "drain", stuck_drain)
    stuck = embedded.attach(pid, "sampling")
    samples = embedded.until_sampled(stuck)
    other = embedded.attach(pid, "sampling")
    armed.set()
    try:
        assert entered.wait(30)
        assert [each.recordings[0].state for each in embedded.sessions()] == [RUNNING, RUNNING]
        embedded.until_sampled(other, more_than=embedded.until_sampled(other))
        monkeypatch.setattr(attachment, "PATIENCE_SECONDS", 0.05)
        assert "stuck" in refusal("WRONG_STATE", embedded.stop, stuck).details()
        reply = embedded.detach(stuck)
        assert reply.session.state == ENDED
        assert reply.snapshot.samples >= samples
    finally:
        released.set()
