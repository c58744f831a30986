"""Watch calls against a server that ends them as each test says."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import pytest

from ynp.connection import Connection
from ynp.v1 import service_pb2_grpc
from ynp.v1.session_pb2 import WatchSessionRequest, WatchSessionResponse

TIMEOUT = 100


@pytest.mark.parametrize("at_deadline", [grpc.StatusCode.OK, grpc.StatusCode.DEADLINE_EXCEEDED])
def test_a_watch_goes_on_past_its_deadline_and_ends_before_it(tmp_path, monkeypatch, at_deadline):
    calls = []

    class Service(service_pb2_grpc.ProfilerServiceServicer):
        def WatchSession(self, request, context):
            calls.append(request)
            yield WatchSessionResponse(session={"pid": len(calls)})
            if len(calls) < 3:
                clock.now += TIMEOUT
                context.set_code(at_deadline)

    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("ynp.connection.time", clock)
    address, server = f"unix:{tmp_path}/socket", grpc.server(ThreadPoolExecutor(1))
    service_pb2_grpc.add_ProfilerServiceServicer_to_server(Service(), server)
    server.add_insecure_port(address)
    server.start()
    try:
        with grpc.insecure_channel(address) as channel:
            link = Connection(address, channel, TIMEOUT)
            replies = list(link.watch(link.stub.WatchSession, WatchSessionRequest()))
    finally:
        server.stop(None)
    assert [reply.session.pid for reply in replies] == [1, 2, 3]
