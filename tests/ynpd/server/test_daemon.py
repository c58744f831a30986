"""The `ynpd` process: starting, its socket, standard services and stopping."""

import json
import os
import resource
import shutil
import socket
import stat
import subprocess

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.interpreters import lacking
from tests.ynpd.server.harness import ENDED, RUNNING, YNPD, failed_start, kill


def failure(state, *options):
    return failed_start(state, "listen=none", *options)


def test_wrong_usage_touches_nothing(state):
    assert "Did you mean socket?" in failed_start(state / "new", "sockit=x", status=2)
    assert not list(state.iterdir())


def test_a_second_daemon_is_refused(daemon, state):
    assert "state directory" in failure(daemon.state, f"socket={state}/s")
    assert "using the socket" in failure(state, f"socket={daemon.socket}")
    assert daemon.socket.is_socket()


def test_what_is_at_the_socket_path_is_left_alone(state):
    (state / "file").write_text("precious")
    assert "not a socket" in failure(state, f"socket={state}/file")
    assert (state / "file").read_text() == "precious"
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(f"{state}/other")
        other.listen()
        assert "Another program" in failure(state, f"socket={state}/other")


def test_unusable_paths_fail_at_the_start(state):
    (state / "file").touch()
    assert "Cannot save snapshots" in failure(state, f"dir={state}/file/x")
    assert "107 bytes" in failure(state, f"socket={state}/{'s' * 110}")


def test_only_the_owner_may_connect(daemon):
    assert stat.S_IMODE(daemon.socket.stat().st_mode) == 0o600


def test_the_socket_can_be_given_to_a_group(start_daemon, state):
    group = 1 if os.geteuid() == 0 else os.getegid()
    path = state / "odd ?#%41 name"
    daemon = start_daemon(f"socket_group={group}", f"socket={path}")
    assert (stat.S_IMODE(path.stat().st_mode), path.stat().st_gid) == (0o660, group)
    assert not daemon.sessions()


def test_health(daemon):
    for service in "", "ynp.v1.ProfilerService":
        request = health_pb2.HealthCheckRequest(service=service)
        reply = health_pb2_grpc.HealthStub(daemon.channel).Check(request)
        assert reply.status == health_pb2.HealthCheckResponse.SERVING


def test_grpcurl_needs_no_proto_files(daemon, launch):
    grpcurl = shutil.which("grpcurl") or lacking("grpcurl")
    target = launch("obedient.py")
    command = [grpcurl, "-plaintext", "-d", json.dumps({"pid": target.pid})]
    command += [f"unix://{daemon.socket}", "ynp.v1.ProfilerService/Attach"]
    assert json.loads(subprocess.check_output(command))["session"]["pid"] == target.pid


def test_sigterm_saves_what_no_snapshot_holds(start_daemon, launch):
    daemon = start_daemon("sampling", "app_name=my-{default}")
    live, gone, saved = launch("dozing.py"), launch("obedient.py"), launch("obedient.py")
    sessions = [daemon.attach(live.pid), daemon.attach(gone.pid)]
    sessions.append(daemon.attach(saved.pid, "app_name=saved"))
    for session in sessions:
        assert session.recordings[0].state == RUNNING
        daemon.until_sampled(session)
    gone.kill()
    daemon.until(sessions[1], lambda now: now.state == ENDED)
    daemon.detach(sessions[2])
    changes = daemon.watch(sessions[0])
    next(changes)

    daemon.process.terminate()
    assert [change.end_reason for change in changes] == ["the daemon stopped"]
    assert daemon.process.wait(30) == 0
    assert "Traceback" not in daemon.process.stderr.read()
    assert not daemon.socket.exists()
    assert live.poll() is None
    snapshots = start_daemon().snapshots()
    assert [each.app_name for each in snapshots] == ["saved", "my-dozing", "my-obedient"]
    assert all(each.samples for each in snapshots)


def test_after_a_kill_the_socket_is_replaced_and_ids_hold(start_daemon, launch):
    first = start_daemon(prefix=["prlimit", "--nofile=256:"])
    session = first.attach(launch("obedient.py").pid)
    soft, hard = resource.prlimit(first.process.pid, resource.RLIMIT_NOFILE)
    assert soft == hard
    first.sample(session)
    snapshot = first.capture(session)
    kill(first)
    (first.folder / ".ynpd-partial-abc").write_bytes(b"PK")
    assert first.socket.is_socket()

    second = start_daemon()
    assert list(second.snapshots()) == [snapshot]
    assert second.grid(snapshot.id).coverage.samples == snapshot.samples
    second.await_analyses()
    assert [path.name for path in second.folder.iterdir()] == [snapshot.name]


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_and_version(flag):
    assert "ynpd " in subprocess.check_output([YNPD, flag], text=True)
