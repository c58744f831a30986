"""The library's states, its stream of changes and deletion, through a real daemon."""

import fcntl
import json
import shutil
import tempfile
import zipfile
from pathlib import Path

import psutil
import pytest

import ynp
from tests.waiting import until
from tests.ynpd.server.harness import running
from ynp.v1 import library_pb2 as pb

SAMPLE = Path(__file__).parents[1] / "profile" / "version-1.ynp"
SITECUSTOMIZE = """
import fcntl, sys
if "ynpd.sessions.analysis_job" in sys.orig_argv:
    with open(__file__) as gate:
        fcntl.flock(gate, fcntl.LOCK_SH)
"""


@pytest.fixture(scope="module")
def common_daemon():
    """Its analyses wait at their start while its `gate` is locked."""
    with tempfile.TemporaryDirectory() as folder:
        gate = Path(folder, "sitecustomize.py")
        gate.write_text(SITECUSTOMIZE)
        with running(Path(folder, "state"), prefix=["env", f"PYTHONPATH={folder}"]) as remote:
            remote.gate = gate
            yield remote


@pytest.fixture
def let_analyse(daemon):
    """No analysis gets anywhere until this is called."""
    with daemon.gate.open() as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        yield gate.close


@pytest.fixture
def client(daemon):
    with ynp.connect(f"unix:{daemon.socket}") as connected:
        yield connected


def copy_in(daemon, client, name="a.ynp", source=SAMPLE):
    shutil.copy(source, daemon.folder / name)
    return next(each for each in client.snapshots() if each.info.name == name)


def members(path):
    with zipfile.ZipFile(path) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def test_analysing_adds_two_members_and_changes_nothing_else(daemon, client):
    snapshot = copy_in(daemon, client)
    assert snapshot.info.status == pb.SNAPSHOT_STATUS_NEW
    assert snapshot.analyze().status == pb.SNAPSHOT_STATUS_READY
    assert [each.id for each in client.snapshots()] == [snapshot.id]
    assert [path.name for path in daemon.folder.iterdir()] == ["a.ynp"]
    after = members(daemon.folder / "a.ynp")
    tree, grid = json.loads(after.pop("tree.json")), json.loads(after.pop("grid.json"))
    assert after == members(SAMPLE)
    rows = snapshot.grid().rows
    assert [(r["name"], int(r["self_ns"])) for r in grid["rows"]] == [
        (r.name, r.self_ns) for r in rows
    ]
    assert sum(int(row["self_ns"]) for row in tree["rows"]) == sum(row.self_ns for row in rows)
    written = (daemon.folder / "a.ynp").stat().st_ino
    snapshot.analyze()
    assert (daemon.folder / "a.ynp").stat().st_ino == written


def test_a_follower_sees_a_file_come_get_ready_on_first_opening_and_go(daemon, client, let_analyse):
    changes = client.watch_snapshots()
    assert not next(changes).snapshots
    shutil.copy(SAMPLE, daemon.folder / "hidden")
    (daemon.folder / "hidden").rename(daemon.folder / "a.ynp")
    (added,) = next(changes).snapshots
    client.source(added.id).grid()
    statuses = [added.status, *(each.status for each in next(changes).snapshots)]
    let_analyse()
    while statuses[-1] != pb.SNAPSHOT_STATUS_READY:
        statuses += [each.status for each in next(changes).snapshots]
    assert statuses == [
        pb.SNAPSHOT_STATUS_NEW,
        pb.SNAPSHOT_STATUS_ANALYZING,
        pb.SNAPSHOT_STATUS_READY,
    ]
    (daemon.folder / "a.ynp").unlink()
    assert next(changes).removed_ids == [added.id]
    changes.close()


def test_a_failure_keeps_the_file_and_gives_the_reason(daemon, client, tmp_path):
    with zipfile.ZipFile(tmp_path / "bad.ynp", "w") as zipped:
        for name, data in members(SAMPLE).items():
            zipped.writestr(name, data[:-1] if name.endswith("runs.stack") else data)
    snapshot = copy_in(daemon, client, "bad.ynp", tmp_path / "bad.ynp")
    with pytest.raises(ynp.BadSnapshot, match=r"bad\.ynp is damaged"):
        snapshot.analyze()
    (listed,) = client.snapshots()
    assert listed.info.status == pb.SNAPSHOT_STATUS_FAILED
    assert "runs.stack" in listed.info.error
    assert [path.read_bytes() for path in daemon.folder.iterdir()] == [
        (tmp_path / "bad.ynp").read_bytes()
    ]


def begin_analysis(daemon, snapshot):
    """Return the child process."""
    snapshot.grid()
    return until(psutil.Process(daemon.process.pid).children)[0]


def test_a_killed_analysis_fails_alone_and_can_be_tried_again(daemon, client, let_analyse):
    snapshot = copy_in(daemon, client)
    begin_analysis(daemon, snapshot).kill()
    failed = next(s for change in client.watch_snapshots() for s in change.snapshots if s.error)
    assert "Killed" in failed.error
    let_analyse()
    assert snapshot.analyze().status == pb.SNAPSHOT_STATUS_READY


def test_a_snapshot_deleted_during_its_analysis_stays_deleted(daemon, client, let_analyse):
    first, second = copy_in(daemon, client), copy_in(daemon, client, "b.ynp")
    begin_analysis(daemon, first)
    client.delete([first.id])
    let_analyse()
    second.analyze()  # they are analysed in turn
    assert [path.name for path in daemon.folder.iterdir()] == ["b.ynp"]


def test_delete_takes_several_ids_or_none(daemon, client):
    ids = [copy_in(daemon, client, f"{name}.ynp").id for name in "abc"]
    (daemon.folder / "link.ynp").symlink_to(SAMPLE)
    for wrong in ("../lock", str(SAMPLE), "a.ynp", ""):
        with pytest.raises(ynp.NotFound):
            client.delete([ids[0], wrong])
    assert [each.name for each in client.delete(ids[:2] * 2)] == ["a.ynp", "b.ynp"]
    client.delete(each.id for each in client.snapshots())
    assert not list(daemon.folder.iterdir())
    assert SAMPLE.exists()


def test_retention_still_owns_a_snapshot_that_was_analysed(start_daemon, launch):
    daemon = start_daemon("keep_size=1K")
    with ynp.connect(f"unix:{daemon.socket}") as client:
        session = client.attach(launch("obedient.py").pid)
        session.sample(0.05)
        session.capture().analyze()
        newest = session.capture()
        assert [each.id for each in client.snapshots()] == [newest.id]
