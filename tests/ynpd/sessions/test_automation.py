"""Automatic snapshots, retention, the CPU budget and a full disk, on real daemons."""

from itertools import pairwise
from pathlib import Path

import pytest

import ynp
from tests.attach.staging import as_root
from tests.waiting import until
from tests.ynpd.server.harness import tell
from tests.ynpd.sessions.unattended import (
    daemon_with,
    logged,
    on_small_disk,
    sampling,
    snapshots_of,
)

# Or a snapshot from before or after the sampling would count the recorder's samples as its own.
NO_RECORDER = "disable_stack_telemetry"


@pytest.fixture(scope="module")
def daemon():
    with daemon_with("cpu_budget=2%") as client:
        yield client


def sampled_parts(daemon, session):
    """The snapshots that hold its samples, once they add up."""
    samples = sampling(session).samples
    until(lambda: sum(s.info.samples for s in snapshots_of(daemon, session)) >= samples)
    parts = [each for each in snapshots_of(daemon, session) if each.info.samples]
    assert sum(part.info.samples for part in parts) == samples
    return parts


def test_periodic_snapshots_hold_each_sample_once(daemon, launch):
    options = [NO_RECORDER, "periodic_perf=200ms", "app_name=periodic"]
    session = daemon.attach(launch("obedient.py").pid, options)
    session.start(rate=50, clock="cpu")
    until(lambda: sum(bool(each.info.samples) for each in snapshots_of(daemon, session)) >= 2)
    session.stop()
    whole = sampling(session)
    parts = sampled_parts(daemon, session)
    assert len(parts) >= 2
    for one, following in pairwise(part.info for part in parts):
        assert one.end_time.ToNanoseconds() < following.start_time.ToNanoseconds()
    last = parts[-1].grid().coverage
    assert last.clock == whole.settings.clock
    assert last.health.ticks == parts[-1].info.samples


def test_periodic_snapshots_lose_no_sample_of_a_child(daemon, launch):
    target = launch("obedient.py")
    tell(target, "import os, time; os.fork() or time.sleep(600)")
    options = [NO_RECORDER, "children", "periodic_perf=100ms", "app_name=family"]
    session = daemon.attach(target.pid, options)
    session.sample("500ms", rate=1000)
    assert any(len(part.grid().coverage.processes) == 2 for part in sampled_parts(daemon, session))


def test_on_exit_saves_what_was_recorded_or_says_that_nothing_was(daemon, launch):
    target = launch("obedient.py")
    empty = daemon.attach(target.pid, ["on_exit=snapshot", "app_name=empty"])
    empty.stop("telemetry")
    empty.clear("telemetry")
    full = daemon.attach(target.pid, ["on_exit=snapshot", "app_name=full", "sampling"])
    until(lambda: sampling(full).samples)
    target.kill()
    (snapshot,) = until(lambda: snapshots_of(daemon, full))
    assert snapshot.info.samples == sampling(full).samples
    logged(daemon, empty, "on_exit: Nothing new has been recorded")
    assert not snapshots_of(daemon, empty)


def test_the_budget_lowers_a_rate_and_raises_it_again(daemon, launch):
    session = daemon.attach(launch("obedient.py").pid, ["app_name=costly"])
    session.start(rate=10_000)
    logged(daemon, session, "Sampling is lowered to")
    status = sampling(session)
    assert status.settings.rate_hz == 10_000 > status.throttled_rate_hz > 0
    session.start(rate=2)
    logged(daemon, session, "Sampling is back at 2 Hz")
    assert not sampling(session).HasField("throttled_rate_hz")


def test_the_daemons_own_triggers_file_and_retention(launch):
    with daemon_with("keep_size=1B") as daemon:
        (daemon.state / "triggers.txt").write_text(
            "every 100ms max 1\n profile for 100ms\n capture"
        )
        session = daemon.attach(launch("obedient.py").pid)
        (first,) = until(daemon.snapshots)
        folder = daemon.state / "snapshots"
        first.download(folder / "mine.ynp")
        last = session.capture()
        assert {each.info.name for each in daemon.snapshots()} == {last.info.name, "mine.ynp"}
        assert any("deleted the snapshot" in line for line in daemon.process.stderr)


@as_root
def test_a_full_disk_keeps_the_session_and_the_older_snapshots(launch, tmp_path):
    options = f"dir={tmp_path}/snapshots", f"logdir={tmp_path}/log", "keep_size=1M"
    with daemon_with(*options, prefix=on_small_disk(tmp_path)) as daemon:
        disk = Path(f"/proc/{daemon.process.pid}/root{tmp_path}")
        session = daemon.attach(launch("obedient.py").pid, ["sampling"])
        until(lambda: sampling(session).samples)
        older = session.capture()
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(1 << 20))

        for save in session.capture, session.detach:
            with pytest.raises(ynp.StorageError, match="No space left"):
                save()
        session.set_triggers("every 100ms\n" + f" log {'x' * 400}\n" * 12 + " capture")
        until(lambda: "No space left" in session.triggers()[0].failure)
        assert [path.name for path in (disk / "snapshots").iterdir()] == [older.info.name]
        assert older.grid().coverage.samples
        assert not session.status().HasField("end_time")

        (disk / "filler").unlink()
        until(lambda: len(daemon.snapshots()) > 1)
        (log,) = (disk / "log").glob("obedient-*.log")
        until(lambda: "Lines lost from the session logs" in log.read_text())
        assert all(line.count(" INFO ") <= 1 for line in log.read_text().splitlines())
