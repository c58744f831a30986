"""Whatever befalls a memory snapshot, the target runs on and the sessions stay."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import ynp
from tests.attach.staging import as_root
from tests.systemd.unit import setting
from tests.waiting import until
from tests.ynpd.server.harness import Remote, tell
from tests.ynpd.sessions.heap.jobs import is_gone, job_of, jobs_of, status_of
from tests.ynpd.sessions.unattended import daemon_with, is_sampling, logged, on_small_disk
from ynp.v1.session_pb2 import CaptureRequest


def held(daemon):
    """The capture's child, suspended once it is set up, so that it cannot finish first."""
    job = until(lambda: job_of(daemon, "capture_job"))
    until(lambda: Path(f"/proc/{job.pid}/oom_score_adj").read_text() == "1000\n")
    job.suspend()
    return job


def assert_unharmed(shop, daemon):
    assert tell(shop, "pass") == "DONE\n"
    until(lambda: status_of(shop.pid)["TracerPid"] == "0")
    until(lambda: not list((daemon.state / "snapshots").iterdir()))


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as executor:
        yield executor


def test_past_max_pause_the_capture_fails_and_the_log_says_so(daemon, shop):
    tell(shop, "ballast = b'x' * (64 << 20)")
    session = daemon.attach(shop.pid, ["max_pause=1ms"])
    with pytest.raises(ynp.WrongState, match="max_pause"):
        session.capture(memory=True)
    logged(daemon, session, "max_pause")
    assert_unharmed(shop, daemon)


def test_a_killed_child_fails_its_call_alone_while_the_next_waits(daemon, shop, pool):
    session = daemon.attach(shop.pid, ["sampling"])
    first = pool.submit(session.capture, memory=True)
    job = held(daemon)
    second = pool.submit(session.capture, memory=True)
    assert session.grid().coverage.processes
    assert list(jobs_of(daemon, "capture_job")) == [job]
    job.kill()
    with pytest.raises(ynp.LimitExceeded, match=r"killed.*\n.*MemoryMax"):
        first.result()
    snapshot = second.result()
    assert [each.name for each in (daemon.state / "snapshots").iterdir()] == [snapshot.info.name]
    assert is_sampling(session)
    assert not job_of(daemon, "capture_job")


def test_the_service_outlives_a_child_that_the_kernel_kills_for_memory():
    assert setting("OOMPolicy") == "continue"
    assert int(setting("OOMScoreAdjust")) < 1000  # which `held` finds that the child has


def test_a_cancelled_call_ends_the_child(daemon, shop):
    session, remote = daemon.attach(shop.pid), Remote(daemon.socket)
    with remote.channel:
        call = remote.stub.Capture.future(CaptureRequest(session_id=session.id, memory=True))
        job = held(daemon)
        call.cancel()
    until(lambda: is_gone(job))
    assert_unharmed(shop, daemon)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_the_daemons_end_ends_the_child(shop, pool, how):
    with daemon_with() as daemon:
        call = pool.submit(daemon.attach(shop.pid).capture, memory=True)
        job = held(daemon)
        daemon.process.send_signal(how)
        until(lambda: is_gone(job))
        assert isinstance(call.exception(), ynp.Error)
        assert tell(shop, "pass") == "DONE\n"
        assert not list((daemon.state / "snapshots").glob("*.ynp"))


def test_a_process_that_dies_after_its_pause_is_still_saved(daemon, shop, pool):
    tell(shop, "shop.many = [[n] for n in range(50_000)]")
    session = daemon.attach(shop.pid)
    call = pool.submit(session.capture, memory=True)
    job = until(lambda: job_of(daemon, "capture_job"))
    until(lambda: call.done() or is_gone(job) or has_stepped_down(job))
    shop.kill()
    assert call.result().paths().rows[0].path.text == "shop.many"
    session.wait("recorder")
    with pytest.raises(ynp.WrongState, match="has ended"):
        session.capture(memory=True)


def has_stepped_down(job):
    with suppress(psutil.Error):
        return job.nice() > os.nice(0)


def test_blocking_samples_are_not_cut_short(daemon, shop):
    sampled = daemon.attach(shop.pid)
    sampled.start(blocking=True)
    with pytest.raises(ynp.WrongState, match=f"ynp stop {sampled.id} sampling"):
        daemon.attach(shop.pid).capture(memory=True)
    assert is_sampling(sampled)


@as_root
def test_a_full_folder_is_refused_before_the_pause(shop, tmp_path):
    with daemon_with(f"dir={tmp_path}", prefix=on_small_disk(tmp_path)) as daemon:
        session = daemon.attach(shop.pid)
        until(lambda: status_of(shop.pid)["State"].startswith("S"))
        wakings = status_of(shop.pid)["voluntary_ctxt_switches"]
        with pytest.raises(ynp.StorageError, match=r"has room for 0\.2 MiB"):
            session.capture(memory=True)
        assert status_of(shop.pid)["voluntary_ctxt_switches"] == wakings
