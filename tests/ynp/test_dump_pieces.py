"""Joining a dump that arrives in pieces."""

import ynp
from ynp.v1 import process_pb2, service_pb2_grpc
from ynpd.server.gate import Gate
from ynpd.server.rpc_server import create_server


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
    address = f"unix:{tmp_path_factory.mktemp('s')}/s"
    server = create_server(Piecemeal(), Gate())
    server.add_insecure_port(address)
    server.start()
    try:
        with ynp.connect(address) as client:
            worker, gone = client.dump(1, children=True).children
    finally:
        server.stop(None)
    assert [[frame.line for frame in each.frames] for each in worker.threads] == [[20, 21], [50]]
    assert (worker.pid, worker.command, gone.pid, gone.problem) == (2, ["worker"], 3, "gone")


class Deadline(service_pb2_grpc.ProfilerServiceServicer):
    def Dump(self, request, context):
        yield process_pb2.DumpResponse(pid=round(context.time_remaining()))


def test_tasks_and_locals_get_the_longer_deadline(tmp_path_factory):
    address = f"unix:{tmp_path_factory.mktemp('s')}/s"
    server = create_server(Deadline(), Gate())
    server.add_insecure_port(address)
    server.start()
    try:
        with ynp.connect(address, timeout=30) as client:
            dumps = [client.dump(1), client.dump(1, tasks=True), client.dump(1, locals=True)]
    finally:
        server.stop(None)
    assert [dump.pid > 60 for dump in dumps] == [False, True, True]
