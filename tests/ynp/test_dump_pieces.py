"""Joining a dump that arrives in pieces."""

from contextlib import contextmanager

import ynp
from ynp.v1 import process_pb2, service_pb2_grpc
from ynpd.server.gate import Gate
from ynpd.server.rpc_server import create_server


@contextmanager
def client_of(service, folder):
    server = create_server(service, Gate())
    server.add_insecure_port(address := f"unix:{folder}/s")
    server.start()
    try:
        with ynp.connect(address, timeout=30) as client:
            yield client
    finally:
        server.stop(None)


def thread(tid, line, continued=False):
    return {"tid": tid, "frames": [{"line": line}], "continued": continued}


class Piecemeal(service_pb2_grpc.ProfilerServiceServicer):
    def Dump(self, request, context):
        assert request.children
        yield process_pb2.DumpResponse(pid=1, threads=[thread(1, 10)])
        for child in [
            {"pid": 2, "command": ["worker"], "threads": [thread(2, 20)]},
            {"pid": 2, "threads": [thread(2, 21, continued=True), thread(5, 50)]},
            {"pid": 3, "problem": "gone"},
        ]:
            yield process_pb2.DumpResponse(children=[child])


def test_a_child_in_several_pieces_is_one_child(tmp_path_factory):
    with client_of(Piecemeal(), tmp_path_factory.mktemp("s")) as client:
        worker, gone = client.dump(1, children=True).children
    assert [[frame.line for frame in each.frames] for each in worker.threads] == [[20, 21], [50]]
    assert (worker.pid, worker.command, gone.pid, gone.problem) == (2, ["worker"], 3, "gone")


class Deadline(service_pb2_grpc.ProfilerServiceServicer):
    def Dump(self, request, context):
        yield process_pb2.DumpResponse(pid=round(context.time_remaining()))


def test_tasks_and_locals_get_the_longer_deadline(tmp_path_factory):
    with client_of(Deadline(), tmp_path_factory.mktemp("s")) as client:
        dumps = [client.dump(1), client.dump(1, tasks=True), client.dump(1, locals=True)]
    assert [dump.pid > 60 for dump in dumps] == [False, True, True]
