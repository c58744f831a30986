"""Starts a real daemon, and drives it through the bare gRPC contract."""

import io
import json
import socket
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from urllib.parse import quote

import grpc
import pytest

from tests.waiting import PATIENCE, until
from ynp.v1 import common_pb2, library_pb2, service_pb2_grpc, session_pb2, view_pb2
from ynpd import main

YNPD = Path(sys.executable).with_name("ynpd")
SAMPLING = common_pb2.RECORDING_SAMPLING
RUNNING = session_pb2.RECORDING_STATE_RUNNING
STOPPED = session_pb2.RECORDING_STATE_STOPPED
ATTACHED = session_pb2.SESSION_STATE_ATTACHED
ENDED = session_pb2.SESSION_STATE_ENDED


class Remote:
    def __init__(self, socket, channel=None):
        self.socket = Path(socket)
        self.channel = channel or grpc.insecure_channel(
            f"unix:{quote(str(socket))}", options=[("grpc.use_local_subchannel_pool", 1)]
        )
        self.stub = service_pb2_grpc.ProfilerServiceStub(self.channel)

    def attach(self, pid, *options, **fields):
        request = session_pb2.AttachRequest(pid=pid, options=options, **fields)
        return self.stub.Attach(request).session

    def detach(self, session, discard=False):
        return self.stub.Detach(session_pb2.DetachRequest(session_id=session.id, discard=discard))

    def status(self, session):
        return self.stub.GetSession(session_pb2.GetSessionRequest(session_id=session.id)).session

    def sessions(self):
        return merged(self.stub.ListSessions(session_pb2.ListSessionsRequest())).sessions

    def start(self, session, **settings):
        request = session_pb2.StartRecordingRequest(
            session_id=session.id, recording=SAMPLING, sampling=settings
        )
        return self.stub.StartRecording(request).session

    def stop(self, session):
        request = session_pb2.StopRecordingRequest(session_id=session.id, recording=SAMPLING)
        return self.stub.StopRecording(request).session

    def clear(self, session):
        request = session_pb2.ClearRecordingRequest(session_id=session.id, recording=SAMPLING)
        return self.stub.ClearRecording(request).session

    def watch(self, session):
        request = session_pb2.WatchSessionRequest(session_id=session.id)
        return (change.session for change in self.stub.WatchSession(request, timeout=30))

    def until(self, session, wanted):
        return next(filter(wanted, self.watch(session)))

    def sample(self, session, milliseconds=100, **settings):
        """Again if need be: on a busy machine the time can pass before the first tick."""

        def attempt():
            self.start(session, duration={"nanos": milliseconds * 10**6}, **settings)
            status = self.until(session, lambda now: now.recordings[0].state == STOPPED)
            return status.recordings[0].health.ticks and status

        return until(attempt)

    def until_sampled(self, session, more_than=0):
        """Each view flushes the sampler, so this returns as soon as there is a tick."""
        return until(lambda: (now := self.grid(session.id).coverage.samples) > more_than and now)

    def await_analyses(self):
        """Opening a snapshot begins one, which has a hidden file in the folder while it lasts."""
        changes = self.stub.WatchSnapshots(library_pb2.WatchSnapshotsRequest())
        for _ in changes:
            busy = library_pb2.SNAPSHOT_STATUS_ANALYZING
            if not any(each.status == busy for each in self.snapshots()):
                break
        changes.cancel()

    def capture(self, session):
        return self.stub.Capture(session_pb2.CaptureRequest(session_id=session.id)).snapshot

    def snapshots(self):
        return merged(self.stub.ListSnapshots(library_pb2.ListSnapshotsRequest())).snapshots

    def download(self, snapshot_id):
        request = library_pb2.DownloadSnapshotRequest(snapshot_id=snapshot_id)
        return b"".join(part.data for part in self.stub.DownloadSnapshot(request))

    def grid(self, source, **fields):
        return merged(self.stub.GetGrid(view_pb2.GetGridRequest(source=source, **fields)))

    def export(self, source, format):
        return list(self.stub.Export(view_pb2.ExportRequest(source=source, format=format)))


@contextmanager
def running(state, *options, prefix=()):
    command = [*prefix, YNPD, f"state_dir={state}", "listen=none", *options]
    # Linux shares out the CPU by session first. In ours, the daemon's analyses, which have the
    # lowest priority, would wait behind every other test.
    own = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **own) as process:
        try:
            said = []
            while not (line := process.stderr.readline()).startswith("ynpd: listening on unix:"):
                assert line, said
                said.append(line)
            remote = Remote(line.rstrip("\n").partition("unix:")[2])
            remote.process, remote.folder = process, state / "snapshots"
            remote.state, remote.said = state, "".join(said)
            with remote.channel:
                yield remote
        finally:
            process.kill()


def kill(daemon):
    daemon.process.kill()
    daemon.process.wait()


def stop(daemon):
    """End it in order, and return the rest of its log."""
    daemon.channel.close()  # or it waits out its grace period
    daemon.process.terminate()
    said = daemon.process.stderr.read()
    assert daemon.process.wait() == 0, said
    assert "Traceback" not in said
    return said


@contextmanager
def reserved_port():
    """Bound without listening: the kernel gives it to no one else, even while a server is down."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def address(daemon):
    return (daemon.state / "address").read_text().strip()


def port(daemon):
    return int(address(daemon).rpartition(":")[2])


def token(daemon, role):
    return (daemon.state / f"{role}.token").read_text().strip()


def over_tcp(daemon, token=None):
    """The daemon as a client with this token sees it, on a connection of its own."""
    credentials = grpc.ssl_channel_credentials((daemon.state / "certificate.pem").read_bytes())
    if token:
        bearer = grpc.access_token_call_credentials(token)
        credentials = grpc.composite_channel_credentials(credentials, bearer)
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    channel = grpc.secure_channel(f"127.0.0.1:{port(daemon)}", credentials, options)
    return Remote(daemon.socket, channel)


def audited(daemon):
    return [json.loads(line) for line in (daemon.state / "audit.log").read_text().splitlines()]


def failed_start(state, *options, prefix=(), status=1):
    """The two lines with which the daemon refuses to start."""
    command = [*prefix, YNPD, f"state_dir={state}", *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert len(result.stderr.splitlines()) == 2, result.stderr
    return result.stderr


def check(*options):
    """Run `ynpd --check` in this process. Return its status, its output and its errors."""
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as errors:
        return main.run(["--check", *options]), output.getvalue(), errors.getvalue()


def failed_check(state, *options, status=1):
    """The two lines with which `ynpd --check` refuses."""
    *outcome, said = check(f"state_dir={state}", *options)
    assert (*outcome, len(said.splitlines())) == (status, "", 2), said
    return said


def settled(status):
    """Without the recorder of a live session, which goes on."""
    if status.state == ATTACHED:
        del status.recordings[1:]
    return status


def merged(parts):
    whole, *rest = parts
    for part in rest:
        whole.MergeFrom(part)
    return whole


def refusal(reason, call, *args, **kwargs):
    """Check that the call is refused for this reason, with cause and remedy; return the error."""
    with pytest.raises(grpc.RpcError) as caught:
        call(*args, **kwargs)
    error = caught.value
    assert dict(error.trailing_metadata()).get("ynp-reason") == f"ERROR_REASON_{reason}", error
    assert len(error.details().splitlines()) == 2
    return error


def tell(target, line):
    """Have obedient.py run a line, and return its answer."""
    print(line, file=target.stdin, flush=True)
    return target.stdout.readline()
