"""The snapshot folder, as clients see it."""

import os
import re
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.ynpd.server.harness import ATTACHED, refusal
from ynp.v1 import library_pb2


@pytest.fixture
def recorded(daemon, launch):
    session = daemon.attach(launch("obedient.py").pid, "sampling")
    daemon.until_sampled(session)
    return daemon.stop(session)


def test_captures_never_overwrite(daemon, recorded):
    with ThreadPoolExecutor() as pool:
        snapshots = list(pool.map(daemon.capture, [recorded] * 3))
    assert len({each.name for each in snapshots}) == len({each.id for each in snapshots}) == 3
    assert {each.name for each in snapshots} == {path.name for path in daemon.folder.iterdir()}
    for snapshot in snapshots:
        path = daemon.folder / snapshot.name
        assert re.fullmatch(r"obedient-\d{4}-\d\d-\d\d(-[23])?\.ynp", snapshot.name)
        assert daemon.download(snapshot.id) == path.read_bytes()
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert snapshot.samples == recorded.recordings[0].samples


def test_an_id_does_not_pass_to_the_next_file_of_that_name(daemon, recorded):
    first = daemon.capture(recorded)
    (daemon.folder / first.name).unlink()
    assert daemon.capture(recorded).name == first.name
    refusal("NOT_FOUND", daemon.download, first.id)


def test_no_id_leads_out_of_the_folder(daemon, recorded, tmp_path):
    outside = tmp_path / "outside.ynp"
    outside.write_bytes(daemon.download(daemon.detach(recorded).snapshot.id))
    for name in str(outside), os.path.relpath(outside, daemon.folder), "", "file:0":
        refusal("NOT_FOUND", daemon.download, name)
        refusal("NOT_FOUND", daemon.grid, name)
    (daemon.folder / "link.ynp").symlink_to(outside)
    (link,) = (each for each in daemon.snapshots() if each.name == "link.ynp")
    refusal("BAD_SNAPSHOT", daemon.download, link.id)
    refusal("BAD_SNAPSHOT", daemon.grid, link.id)


def test_bad_files_are_listed_with_their_reasons(daemon, recorded):
    cut = daemon.capture(recorded)
    os.truncate(daemon.folder / cut.name, 100)
    large = os.urandom(5 << 20)
    (daemon.folder / "caf\udce9.YNP").write_bytes(b"?" + large)
    os.mkfifo(daemon.folder / "pipe.ynp")
    (daemon.folder / "notes.txt").touch()
    listed = {each.name: each for each in daemon.snapshots()}
    assert {each.status for each in listed.values()} == {library_pb2.SNAPSHOT_STATUS_FAILED}
    assert len(listed) == 3
    assert "cut short" in listed[cut.name].error
    assert "not a regular file" in listed["pipe.ynp"].error
    assert "cut short" in refusal("BAD_SNAPSHOT", daemon.grid, cut.id).details()
    assert daemon.download(listed["caf\\udce9.YNP"].id) == b"?" + large


def test_names_stay_inside_their_folder(start_daemon, state, launch):
    daemon = start_daemon(f"dir={state}/[by]/{{app_name}}", "snapshot_name_format={pid}/{app_name}")
    pid = launch("obedient.py").pid
    session = daemon.attach(pid, "sampling", "app_name=../a:b")
    daemon.until_sampled(session)
    snapshot = daemon.capture(session)
    assert list(state.rglob("*.ynp")) == [state / "[by]" / "-.-a-b" / f"{pid}-..-a-b.ynp"]
    assert list(daemon.snapshots()) == [snapshot]


def test_a_failed_write_keeps_the_session_and_leaves_no_file(start_daemon, launch):
    # Under this limit Python would leave cut .pyc files behind.
    daemon = start_daemon(prefix=["env", "PYTHONDONTWRITEBYTECODE=1", "prlimit", "--fsize=2500"])
    session = daemon.attach(launch("obedient.py").pid, "sampling")
    daemon.until_sampled(session)
    assert "File too large" in refusal("STORAGE", daemon.detach, session).details()
    assert not list(daemon.folder.iterdir())
    assert daemon.status(session).state == ATTACHED
    assert daemon.grid(session.id).coverage.samples
    daemon.channel.close()
    daemon.process.terminate()
    assert daemon.process.wait(30) == 1
    assert f"could not save session {session.id}" in daemon.process.stderr.read()
