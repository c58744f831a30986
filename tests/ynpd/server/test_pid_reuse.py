"""A session never shows the process that is given its target's PID."""

import re
import signal
import subprocess
from collections import Counter

import psutil
import pytest

from tests.attach.staging import as_root
from tests.interpreters import lacking
from tests.waiting import until
from tests.ynpd.fleet.scraping import program
from tests.ynpd.server.harness import ENDED, merged, tell
from ynp.v1.analysis_pb2 import GetLinesRequest

pytestmark = as_root

NAMESPACE = "unshare", "--pid", "--fork", "--mount-proc"
CALL = "process_vm_readv"
NEWCOMERS_LINES, FIRSTS_LINES = {14, 15}, {16, 17}  # in succession.py


def only_child(pid):
    (child,) = psutil.Process(pid).children()
    return child


@pytest.fixture
def namespace(launch):
    """Its `ready` is the PID that is reused, and its `enter` runs a command inside."""
    if subprocess.run([*NAMESPACE, "true"], capture_output=True).returncode:
        lacking("unshare with PID namespaces")
    outer = launch("succession.py", prefix=NAMESPACE)
    outer.enter = "nsenter", "--pid", "--mount", f"--target={only_child(outer.pid).pid}"
    return outer


def lines(daemon, session):
    reply = merged(daemon.stub.GetLines(GetLinesRequest(source=session.id, function="work")))
    return {row.line for row in reply.rows}


def sampled_session(daemon, pid, expected):
    session = daemon.start(daemon.attach(pid, "share_cpu=off"), rate_hz=1000)
    daemon.until_sampled(session, more_than=100)  # by now its code is trusted between ticks
    until(lambda: lines(daemon, session) & expected)
    return session


def test_reuse_in_the_middle_of_a_tick(namespace, start_daemon, spawn):
    daemon, pid = start_daemon(prefix=namespace.enter), int(namespace.ready)
    session = sampled_session(daemon, pid, FIRSTS_LINES)

    # This call names its process by number. A tick's first is for the GIL, its second for a stack.
    delay = "-e", f"trace={CALL}", "-e", f"inject={CALL}:delay_enter=100s:when=2"
    traced = "-p", str(only_child(daemon.process.pid).pid)
    tracer = spawn(program("strace"), "-fq", *delay, *traced, stderr=subprocess.PIPE)
    said = ""
    while 2 not in Counter(re.findall(rf"(\d+)\] {CALL}", said)).values():
        letter = tracer.stderr.read(1)
        assert letter, said
        said += letter
    tracer.send_signal(signal.SIGSTOP)  # which holds the daemon's other threads too
    until(lambda: psutil.Process(tracer.pid).status() == psutil.STATUS_STOPPED)
    assert int(tell(namespace, "")) == pid
    tracer.kill()

    assert "exited" in daemon.until(session, lambda now: now.state == ENDED).end_reason
    assert not lines(daemon, sampled_session(daemon, pid, NEWCOMERS_LINES)) & FIRSTS_LINES
    assert lines(daemon, session) & FIRSTS_LINES
    assert not lines(daemon, session) & NEWCOMERS_LINES


def test_reuse_while_the_daemon_is_down(namespace, start_daemon):
    daemon, pid = start_daemon(prefix=namespace.enter), int(namespace.ready)
    session = sampled_session(daemon, pid, FIRSTS_LINES)
    daemon.channel.close()
    only_child(daemon.process.pid).terminate()
    assert daemon.process.wait() == 0
    assert int(tell(namespace, "")) == pid

    daemon = start_daemon(prefix=namespace.enter)
    assert daemon.status(session).end_reason == "the process exited while the daemon was down"
    sampled_session(daemon, pid, NEWCOMERS_LINES)
    assert lines(daemon, session) & FIRSTS_LINES
    assert not lines(daemon, session) & NEWCOMERS_LINES
