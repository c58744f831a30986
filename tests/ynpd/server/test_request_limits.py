"""Requests that are too large or too many, and clients that stall."""

import os
import selectors
import socket
from contextlib import ExitStack

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

import ynp
from tests.waiting import until
from tests.ynpd.server.harness import over_tcp, port, refusal, token
from ynp.v1 import library_pb2, session_pb2
from ynpd.server.gate import MAX_CALLS
from ynpd.server.rpc_server import MAX_REQUEST_BYTES

GET_SESSION = "/ynp.v1.ProfilerService/GetSession"


def watch_health(remote):
    """A stream that holds a slot, or None if none is free."""
    stub = health_pb2_grpc.HealthStub(remote.channel)
    stream = stub.Watch(health_pb2.HealthCheckRequest(), timeout=60)
    try:
        next(stream)
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        return None
    return stream


def take_every_slot(remote):
    """The slot of a call that was cancelled comes back once the daemon has heard."""
    return [until(lambda: watch_health(remote)) for _ in range(MAX_CALLS)]


def test_a_request_may_be_as_large_as_the_limit(daemon):
    with ynp.connect(f"unix:{daemon.socket}") as client:
        with pytest.raises(ynp.NotFound):
            client.session("x" * (MAX_REQUEST_BYTES - 4))
        with pytest.raises(ynp.LimitExceeded, match=f"too large.*{MAX_REQUEST_BYTES}"):
            client.session("x" * MAX_REQUEST_BYTES)
        assert client.sessions() == []


def test_compression_is_no_way_round_it(daemon):
    request = session_pb2.GetSessionRequest(session_id="x" * 2 * MAX_REQUEST_BYTES)
    with pytest.raises(grpc.RpcError) as caught:
        daemon.stub.GetSession(request, compression=grpc.Compression.Gzip)
    assert "ynp-reason" not in dict(caught.value.trailing_metadata())


def test_a_garbled_or_missing_request_is_refused(daemon):
    call = daemon.channel.stream_unary(GET_SESSION)
    assert "not a valid message" in refusal("INVALID_ARGUMENT", call, iter([b"\xff"])).details()
    assert "no request" in refusal("INVALID_ARGUMENT", call, iter([])).details()


def test_a_token_that_uses_up_its_calls_shuts_out_no_other(tcp_daemon):
    viewer = over_tcp(tcp_daemon, token(tcp_daemon, "viewer"))
    streams = take_every_slot(viewer)
    error = refusal("LIMIT_EXCEEDED", viewer.sessions)
    assert f"{MAX_CALLS} calls" in error.details()
    assert not over_tcp(tcp_daemon, token(tcp_daemon, "operator")).sessions()
    assert not tcp_daemon.sessions()

    for stream in streams:
        stream.cancel()
    for stream in take_every_slot(viewer):
        stream.cancel()
    until(lambda: watch_health(viewer))  # for the next test
    viewer.channel.close()


def test_stalled_and_silent_clients_hold_up_neither_others_nor_the_stop(start_daemon, launch):
    daemon = start_daemon("listen=localhost", "port=0", prefix=["prlimit", "--nofile=100:1024"])
    limit = 1024 // 8
    operator = over_tcp(daemon, token(daemon, "operator"))
    session = operator.attach(launch("obedient.py").pid, "sampling")
    operator.until_sampled(session)
    large = daemon.folder / "large.ynp"
    large.touch()
    os.truncate(large, 1 << 30)
    request = library_pb2.DownloadSnapshotRequest(snapshot_id=daemon.snapshots()[0].id)
    viewer = over_tcp(daemon, token(daemon, "viewer"))
    stalled = [viewer.stub.DownloadSnapshot(request), daemon.stub.DownloadSnapshot(request)]
    stalled.append(viewer.watch(session))
    for stream in stalled:
        next(stream)

    listener = "127.0.0.1", port(daemon)
    with ExitStack() as silent, selectors.DefaultSelector() as hung_up:
        for _ in range(limit + 8):
            connection = silent.enter_context(socket.create_connection(listener))
            hung_up.register(connection, selectors.EVENT_READ)
        for _ in range(50):
            silent.enter_context(socket.socket(socket.AF_UNIX)).connect(str(daemon.socket))
        while (count := len(hung_up.select(30))) < 8:
            pass
        assert count < limit  # those past the limit, and not all at their deadline

        with ynp.connect(f"unix:{daemon.socket}") as newcomer:
            assert len(newcomer.sessions()) == 1
        assert operator.capture(session).samples
        assert viewer.status(session).id == session.id
        daemon.process.terminate()
        assert daemon.process.wait(30) == 0
    assert len(daemon.process.stderr.readlines()) < 10
    assert not daemon.socket.exists()
