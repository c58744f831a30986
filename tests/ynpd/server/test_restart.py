"""What one daemon hands to the next, in order or after a kill."""

import json
import shutil
import subprocess
import zlib
from pathlib import Path

from tests.interpreters import lacking
from tests.ynpd.server.harness import (
    ATTACHED,
    ENDED,
    RUNNING,
    STOPPED,
    kill,
    refusal,
    settled,
    stop,
)
from tests.ynpd.sessions.families import functions, live, session_on, worker
from tests.ynpd.sessions.unattended import until
from ynp.v1.common_pb2 import CLOCK_GIL

SAMPLE = Path(__file__).with_name("state-version-1")


def rewrite(path, **origin):
    fields = json.loads(path.read_text())
    fields["content"]["origin"] |= origin
    fields["crc32"] = zlib.crc32(json.dumps(fields["content"], sort_keys=True).encode())
    path.write_text(json.dumps(fields))


def test_after_a_kill_sessions_go_on_as_they_were(start_daemon, launch, state):
    daemon = start_daemon()
    master, other = launch("prefork.py"), launch("obedient.py")
    child_pid = worker(master)
    parent = daemon.attach(master.pid, "children", "app_name=shop", shared=True)
    child = live(daemon)[child_pid]
    settings = {"rate_hz": 250, "clock": CLOCK_GIL, "duration": {"seconds": 600}, "tasks": True}
    parent = daemon.start(parent, **settings)
    idle, detached, reused, rebooted = (daemon.attach(other.pid) for _ in range(4))
    daemon.detach(detached)
    gone = launch("obedient.py")
    lost = daemon.attach(gone.pid, "sampling")
    kill(daemon)
    gone.kill()
    gone.wait()
    meanwhile = worker(master)
    rewrite(state / "sessions" / f"{reused.id}.json", birth=1)
    rewrite(state / "sessions" / f"{rebooted.id}.json", boot="another")

    daemon = start_daemon()
    again = daemon.status(parent)
    assert (again.options, again.start_time) == (parent.options, parent.start_time)
    assert again.recordings[0].settings == parent.recordings[0].settings
    assert (again.recordings[0].state, again.recordings[0].settings.tasks) == (RUNNING, True)
    until(lambda: daemon.status(child).recordings[0].samples)
    assert session_on(daemon, meanwhile).recordings[0].state == RUNNING
    assert settled(daemon.status(idle)) == settled(idle)
    assert [daemon.status(each).end_reason for each in (detached, lost, reused, rebooted)] == [
        "detached",
        *["the process exited while the daemon was down"] * 2,
        "the host restarted",
    ]
    assert len(daemon.sessions()) == 8


def test_buffers_survive_an_orderly_restart_but_not_a_clear(start_daemon, launch):
    daemon = start_daemon()
    master = launch("prefork.py")
    worker(master)
    parent = daemon.attach(master.pid, "children")
    daemon.sample(parent)
    ended = daemon.attach(launch("obedient.py").pid)
    daemon.sample(ended)
    # A recorder that has not ticked yet is not stored, and so neither is its health.
    until(lambda: daemon.status(ended).recordings[1].samples)
    daemon.detach(ended)
    running = daemon.attach(launch("obedient.py").pid, "sampling")
    samples = daemon.until_sampled(running)

    def held(session):
        return settled(daemon.status(session)), daemon.grid(session.id)

    before = [held(parent), held(ended)]
    stop(daemon)

    daemon = start_daemon()
    assert [held(parent), held(ended)] == before
    assert daemon.status(running).recordings[0].samples >= samples
    assert daemon.status(running).recordings[0].state == RUNNING
    daemon.detach(running, discard=True)
    saved = daemon.snapshots()
    assert len(saved) == 3
    stop(daemon)

    daemon = start_daemon()
    assert daemon.snapshots() == saved
    daemon.clear(parent)
    kill(daemon)
    assert [bool(each.recordings[0].samples) for each in start_daemon().sessions()] == [
        False,
        False,
        True,
    ]


def test_the_state_of_version_1_is_read_and_damage_is_set_aside(start_daemon, state):
    folder = shutil.copytree(SAMPLE, state / "sessions")
    stored = folder / "s1a2b3c4d.json"
    (folder / "s00000001.json").write_text(stored.read_text()[:100])
    (folder / "s00000002.json").write_text(stored.read_text().replace("shop", "shoq"))
    (folder / "s00000003.json").write_text('{"version": 2}')
    (folder / "s00000004.json").write_text("[]")

    daemon = start_daemon()
    parent, child = daemon.sessions()
    assert (parent.app_name, parent.end_reason) == ("shop", "the host restarted")
    assert (child.parent_id, child.end_reason) == (parent.id, "the process exited")
    assert {"children", "triggers=triggers.txt"} <= set(parent.options)
    assert parent.recordings[0].settings.rate_hz == 250
    assert "forked_work" in functions(daemon, "unit:shop")
    aside = sorted(path.name for path in folder.glob("*.damaged"))
    assert aside == [f"s0000000{number}.json.damaged" for number in (1, 2, 4)]
    assert (folder / "s00000003.json").exists()
    kill(daemon)

    (folder / f"{child.id}.ynp").write_bytes(b"PK")
    assert start_daemon().status(child).recordings[0].samples == 0
    assert (folder / f"{child.id}.ynp.damaged").exists()


def test_a_full_disk_is_an_error_that_keeps_the_session(start_daemon, launch, state):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        lacking("unshare with mount namespaces")
    disk = state / "sessions"
    disk.mkdir()
    script = 'mount -t tmpfs -o size=256k none "$0" && exec "$@"'
    prefix = ["unshare", "--mount", "sh", "-c", script, disk]
    daemon = start_daemon(f"dir={disk}/snapshots", prefix=prefix)
    session = daemon.attach(launch("obedient.py").pid)
    filler = Path(f"/proc/{daemon.process.pid}/root{disk}/filler")
    subprocess.run(["dd", "if=/dev/zero", f"of={filler}"], capture_output=True)

    assert "restart" in refusal("STORAGE", daemon.start, session).details()
    daemon.until_sampled(session)
    refusal("STORAGE", daemon.detach, session)
    kept = daemon.status(session)
    assert (kept.state, kept.recordings[0].state) == (ATTACHED, RUNNING)
    filler.unlink()
    reply = daemon.detach(session)
    assert (reply.session.state, reply.session.recordings[0].state) == (ENDED, STOPPED)
    assert reply.snapshot.samples
