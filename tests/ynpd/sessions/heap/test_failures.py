"""Whatever befalls a memory snapshot, the target runs on and the sessions stay."""

import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import ynp
from tests.attach.staging import as_root
from tests.systemd.unit import setting
from tests.ynpd.server.harness import Remote, tell
from tests.ynpd.sessions.unattended import daemon_with, is_sampling, logged, until
from ynp.v1.session_pb2 import CaptureRequest


def jobs_of(daemon, name):
    for child in psutil.Process(daemon.process.pid).children():
        with suppress(psutil.Error):
            if f"ynpd.sessions.heap.{name}" in child.cmdline():
                yield child


def job_of(daemon, name):
    return next(jobs_of(daemon, name), None)


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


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
    tell(shop, "shop.many = [[n] for n in range(200_000)]")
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


def test_the_view_child_is_kept_unprivileged_and_replaced(daemon, shop):
    snapshot = daemon.attach(shop.pid).capture(memory=True)
    rows = snapshot.classes().rows
    job = job_of(daemon, "view_job")
    assert not int(status_of(job.pid)["CapPrm"], 16) & 1 << 19  # CAP_SYS_PTRACE
    with pytest.raises(ynp.InvalidArgument):
        snapshot.dominators(1 << 31)
    assert snapshot.dominators().rows
    assert job_of(daemon, "view_job") == job
    job.kill()
    until(lambda: is_gone(job))
    assert snapshot.classes().rows == rows


def test_an_analysis_that_runs_out_of_memory_fails_alone(daemon, shop):
    session = daemon.attach(shop.pid)
    small = session.capture(memory=True)
    tell(shop, "shop.many = list(range(1000, 500_000))")
    large = session.capture(memory=True)
    assert small.classes().rows
    job = job_of(daemon, "view_job")
    job.rlimit(resource.RLIMIT_AS, (job.memory_info().vms,) * 2)
    with pytest.raises(ynp.LimitExceeded, match="too little memory"):
        large.classes()
    assert large.classes().rows


def test_blocking_samples_are_not_cut_short(daemon, shop):
    sampled = daemon.attach(shop.pid)
    sampled.start(blocking=True)
    with pytest.raises(ynp.WrongState, match=f"ynp stop {sampled.id} sampling"):
        daemon.attach(shop.pid).capture(memory=True)
    assert is_sampling(sampled)


@as_root
def test_a_full_folder_is_refused_before_the_pause(shop, tmp_path):
    mount = 'mount -t tmpfs -o size=256k none "$0" && exec "$@"'
    prefix = ["unshare", "--mount", "sh", "-c", mount, tmp_path]
    with daemon_with(f"dir={tmp_path}", prefix=prefix) as daemon:
        session = daemon.attach(shop.pid)
        until(lambda: status_of(shop.pid)["State"].startswith("S"))
        wakings = status_of(shop.pid)["voluntary_ctxt_switches"]
        with pytest.raises(ynp.StorageError, match=r"has room for 0\.2 MiB"):
            session.capture(memory=True)
        assert status_of(shop.pid)["voluntary_ctxt_switches"] == wakings
