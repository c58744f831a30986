"""Listing and dumping processes, and how failures reach the client."""

import grpc

from tests.interpreters import require
from tests.ynpd.server.harness import merged, refusal, tell
from ynp.v1 import common_pb2, process_pb2
from ynpd.sessions.errors import Reason


def dump(daemon, pid):
    return list(daemon.stub.Dump(process_pb2.DumpRequest(pid=pid)))


def test_the_list_says_which_processes_have_a_session(daemon, launch):
    attached, free = launch("obedient.py"), launch("obedient.py", "caf\udce9")
    session = daemon.attach(attached.pid)
    listed = merged(daemon.stub.ListProcesses(process_pb2.ListProcessesRequest())).processes
    entries = {entry.pid: entry for entry in listed}
    assert entries[attached.pid].session_id == session.id
    assert entries[attached.pid].recorded_since == session.start_time
    assert entries[free.pid].attachable
    assert entries[free.pid].command[-1] == "caf\\udce9"
    assert not entries[free.pid].HasField("recorded_since")


def test_dump(daemon, launch):
    target = launch("service.py", 2)
    reply = merged(dump(daemon, target.pid))
    assert (reply.pid, reply.threads[0].tid) == (target.pid, target.pid)
    assert sorted(thread.name for thread in reply.threads) == ["MainThread", "wait-0", "wait-1"]
    root = reply.threads[0].frames[-1]
    assert (root.function, root.source) == ("<module>", "main(*map(int, sys.argv[1:]))")


def test_a_stack_larger_than_a_message_comes_whole(daemon, launch):
    target = launch("obedient.py", python=require("3.13"))
    file = "/" + "long/" * 40 + "caf\udce9.py"
    code = "def down(n): down(n - 1) if n else (print('DEEP', flush=True), input())"
    tell(target, f"exec(compile({code!r}, {file!a}, 'exec'))")
    tell(target, "import sys; sys.setrecursionlimit(40000); down(29999)")
    parts = dump(daemon, target.pid)
    assert sum(part.ByteSize() for part in parts) > 4 << 20
    first, *rest = threads = merged(parts).threads
    assert not first.continued
    assert all(piece.continued for piece in rest)
    files = [frame.file for piece in threads for frame in piece.frames if frame.function == "down"]
    assert files == [file.replace("\udce9", "\\udce9")] * 30000


def test_refusals_carry_a_code_and_a_reason(daemon, spawn):
    shell = spawn("sh", "-c", "echo; read line")
    shell.stdout.readline()
    for call in daemon.attach, lambda pid: dump(daemon, pid):
        assert refusal("NO_SUCH_PROCESS", call, 2**22 + 1).code() == grpc.StatusCode.NOT_FOUND
        assert refusal("NOT_PYTHON", call, shell.pid).code() == grpc.StatusCode.FAILED_PRECONDITION
    refusal("INVALID_ARGUMENT", daemon.attach, shell.pid, wait={"seconds": -1})
    refusal("INVALID_ARGUMENT", daemon.attach, shell.pid, "dir=/tmp")
    refusal("NOT_FOUND", daemon.grid, "я\n" * 100_000)
    assert not daemon.sessions()


def test_every_reason_is_in_the_contract():
    names = {f"ERROR_REASON_{reason.name}" for reason in Reason}
    assert names == set(common_pb2.ErrorReason.keys()) - {"ERROR_REASON_UNSPECIFIED"}
