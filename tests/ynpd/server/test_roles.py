"""Who may make which call. The RPCs come from the descriptors, so a new one cannot be missed."""

import json
import shutil
import subprocess
import threading

import grpc
import pytest
from grpc_health.v1 import health_pb2
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from tests.interpreters import lacking
from tests.ynpd.server.harness import Remote, address, over_tcp, port, refusal, token
from ynp.v1 import service_pb2, service_pb2_grpc
from ynpd.server import roles
from ynpd.server.embedded import Embedded
from ynpd.server.gate import Gate
from ynpd.server.rpc_server import create_server

SERVICES = [
    service
    for module in (service_pb2, health_pb2, reflection_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
]
METHODS = [f"/{each.full_name}/{method.name}" for each in SERVICES for method in each.methods]
FOR_VIEWERS = {
    *("Check", "Watch", "ServerReflectionInfo"),
    *("ListProcesses", "ListSessions", "GetSession", "WatchSession", "ListTriggers"),
    *("ListSnapshots", "DownloadSnapshot", "GetGrid", "Export"),
    *("GetTree", "GetThreads", "GetHosts", "GetTimeline", "GetStacks", "GetFrozen", "GetStalls"),
    *("GetTelemetry", "WatchTelemetry", "GetAllocations", "GetExceptions", "GetProbes"),
    *("GetCallers", "GetLines", "GetDiff", "WatchSnapshots", "AnalyzeSnapshot"),
    *("GetClasses", "GetDominators", "GetPaths", "GetHeapDiff"),
}
FOR_NOBODY = {"/grpc.health.v1.Health/List"}  # gRPC declares it, but has no Python handler
LIST_SESSIONS = "/ynp.v1.ProfilerService/ListSessions"


def first_reply(remote, method, requests=(b"",), metadata=()):
    replies = remote.channel.stream_stream(method)(iter(requests), timeout=30, metadata=metadata)
    try:
        return next(replies, None)
    finally:
        replies.cancel()


def admits(remote, method):
    """An empty request names no process or session, so most handlers refuse it in their turn."""
    try:
        first_reply(remote, method)
    except grpc.RpcError as error:
        reason = dict(error.trailing_metadata()).get("ynp-reason", "")
        return reason.endswith(("NOT_FOUND", "INVALID_ARGUMENT", "NO_SUCH_PROCESS"))
    return True


def test_every_rpc_that_is_served_has_a_role(tcp_daemon):
    stub = reflection_pb2_grpc.ServerReflectionStub(tcp_daemon.channel)
    request = reflection_pb2.ServerReflectionRequest(list_services="")
    (reply,) = stub.ServerReflectionInfo(iter([request]))
    served = {service.name for service in reply.list_services_response.service}
    assert served == {service.full_name for service in SERVICES}
    assert set(roles.NEEDED) == set(METHODS) - FOR_NOBODY


@pytest.fixture(scope="module")
def callers(tcp_daemon):
    """An operator, a viewer, and strangers."""
    right = token(tcp_daemon, "operator")
    tokens = right, token(tcp_daemon, "viewer"), None, "wrong", right[:-1], right + "0"
    remotes = [over_tcp(tcp_daemon, each) for each in tokens]
    yield remotes
    for remote in remotes:
        remote.channel.close()


@pytest.mark.parametrize("method", METHODS)
def test_each_rpc_with_each_token(tcp_daemon, callers, method):
    operator, viewer, *strangers = callers
    for stranger in strangers:
        error = refusal("UNAUTHENTICATED", first_reply, stranger, method)
        assert error.code() == grpc.StatusCode.UNAUTHENTICATED
    if method.rpartition("/")[2] in FOR_VIEWERS:
        assert admits(viewer, method)
    else:
        error = refusal("FORBIDDEN", first_reply, viewer, method)
        assert error.code() == grpc.StatusCode.PERMISSION_DENIED
    for remote in operator, tcp_daemon:
        assert admits(remote, method) == (method not in FOR_NOBODY)


def test_an_rpc_with_no_role_is_refused_even_on_the_socket(monkeypatch):
    monkeypatch.delitem(roles.NEEDED, LIST_SESSIONS)
    with Embedded() as daemon:
        refusal("FORBIDDEN", Remote(daemon.address.removeprefix("unix:")).sessions)


def test_a_stranger_is_refused_before_sending_a_request(tcp_daemon):
    done = threading.Event()
    try:
        silence = iter(done.wait, True)
        refusal("UNAUTHENTICATED", first_reply, over_tcp(tcp_daemon), LIST_SESSIONS, silence)
    finally:
        done.set()


def test_the_header_may_be_spelled_as_http_allows(tcp_daemon):
    remote, secret = over_tcp(tcp_daemon), token(tcp_daemon, "viewer")
    header = [("authorization", f"bearer  {secret}")]
    assert first_reply(remote, LIST_SESSIONS, metadata=header) is not None
    for value in secret, f"Basic {secret}", "Bearer":
        header = [("authorization", value)]
        refusal("UNAUTHENTICATED", first_reply, remote, LIST_SESSIONS, metadata=header)


def test_no_header_makes_tcp_pass_for_the_socket(tcp_daemon):
    names = ("peer", "peerstring", "x-forwarded-for", "transport_security_type")
    headers = [(name, value) for name in names for value in ("unix:", "insecure")]
    refusal("UNAUTHENTICATED", first_reply, over_tcp(tcp_daemon), LIST_SESSIONS, metadata=headers)


def test_tcp_speaks_nothing_but_tls(tcp_daemon):
    options = [("grpc.enable_http_proxy", 0)]
    channel = grpc.insecure_channel(f"127.0.0.1:{port(tcp_daemon)}", options)
    with pytest.raises(grpc.RpcError) as caught:
        Remote("", channel).sessions()
    assert caught.value.code() == grpc.StatusCode.UNAVAILABLE


def test_a_plain_tcp_listener_would_admit_nobody():
    server = create_server(service_pb2_grpc.ProfilerServiceServicer(), Gate())
    plain = server.add_insecure_port("127.0.0.1:0")
    server.start()
    options = [("grpc.default_authority", "unix"), ("grpc.enable_http_proxy", 0)]
    try:
        remote = Remote("", grpc.insecure_channel(f"127.0.0.1:{plain}", options))
        refusal("UNAUTHENTICATED", remote.sessions)
    finally:
        server.stop(None)


def test_grpcurl_works_with_the_certificate_and_a_token(tcp_daemon):
    command = [shutil.which("grpcurl") or lacking("grpcurl")]
    command += ["-cacert", tcp_daemon.state / "certificate.pem"]
    command += ["-H", f"authorization: Bearer {token(tcp_daemon, 'viewer')}"]
    command += [address(tcp_daemon), "grpc.health.v1.Health/Check"]
    assert json.loads(subprocess.check_output(command)) == {"status": "SERVING"}
