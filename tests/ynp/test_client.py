"""The client against a real daemon and real targets."""

import io
import signal
import subprocess
import sys

import pytest

import ynp
from tests.ynpd.server.harness import YNPD


def test_leaving_the_block_saves_nothing_that_a_capture_holds(client, launch):
    with client.attach(launch("obedient.py").pid) as session:
        while not session.info.recordings[0].samples:
            session.sample(0.1)
        captured = session.capture()
    assert not client.sessions()
    assert [snapshot.id for snapshot in client.snapshots()] == [captured.id]


def test_leaving_the_block_saves_what_no_capture_holds(client, launch, tmp_path):
    with client.attach(launch("service.py", 2).pid, ["app_name=shop"]) as session:
        while not session.info.recordings[0].samples:
            session.sample(0.1, rate=200)
        text = io.BytesIO()
        coverage = session.export(text, "collapsed", threads="wait-*")
    counts = [int(line.rpartition(b" ")[2]) for line in text.getvalue().splitlines()]
    assert sum(counts) == coverage.samples > 0
    assert b"compute" not in text.getvalue()

    [snapshot] = client.snapshots()
    snapshot.download(tmp_path / "copy.ynp")
    assert snapshot.info.name.startswith("shop-")
    assert (tmp_path / "copy.ynp").stat().st_size == snapshot.info.size_bytes


def test_a_dump_larger_than_a_message_arrives_whole(client, spawn):
    name = "f" * 500
    program = f"""
import sys
sys.setrecursionlimit(10000)
def {name}(depth):
    return {name}(depth - 1) if depth else (print(flush=True), input())
{name}(3999)
"""
    target = spawn(sys.executable, "-c", program)
    target.stdout.readline()
    [thread] = client.dump(target.pid).threads
    assert [frame.function for frame in thread.frames] == [name] * 4000 + ["<module>"]
    assert not thread.continued


def test_errors_have_a_type_a_cause_and_a_remedy(client, spawn):
    gone = subprocess.Popen(["true"])
    gone.wait()
    for kind, call in [
        (ynp.NoSuchProcess, lambda: client.attach(gone.pid)),
        (ynp.NoSuchProcess, lambda: client.dump(2**40)),
        (ynp.NotPython, lambda: client.dump(spawn("cat").pid)),
        (ynp.NotFound, lambda: client.session("nothing")),
        (ynp.InvalidArgument, lambda: client.attach(gone.pid, "no_such_option")),
        (ynp.InvalidArgument, lambda: client.source("nothing").grid(clock="sun")),
    ]:
        with pytest.raises(kind) as caught:
            call()
        assert caught.value.cause and caught.value.remedy


def test_a_wait_outlasts_the_deadline_but_not_a_daemon_that_hangs(launch, spawn, tmp_path):
    state = tmp_path / "a b%"
    daemon = spawn(YNPD, f"state_dir={state}", "listen=none", stderr=subprocess.PIPE)
    assert "listening" in daemon.stderr.readline()
    address = f"unix:{state}/ynpd.sock"
    with ynp.connect(address) as patient, ynp.connect(address, timeout=2) as hasty:
        attached = patient.attach(launch("doings.py").pid)
        attached.start(duration=2.3)
        session = hasty.session(attached.id)
        session.wait()
        assert session.info.recordings[0].samples

        session.start()
        daemon.send_signal(signal.SIGSTOP)
        with pytest.raises(ynp.Unavailable, match="in time"):
            session.wait()
        daemon.kill()
        with pytest.raises(ynp.Unavailable, match="gone away"):
            attached.wait()


def test_the_client_imports_nothing_else_of_ours():
    program = (
        "import sys; from ynp import *; print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "grpc" in loaded and not {"ynpd", "ynp_attach", "numpy"} & set(loaded)
