"""A real daemon pushes what it samples of real programs."""

import base64
import os
import shutil
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack
from itertools import pairwise
from types import SimpleNamespace

import pytest

from tests.interpreters import lacking
from tests.waiting import until
from tests.ynpd.fleet.push_servers import HANG, Server
from tests.ynpd.server.conftest import start_daemon, state  # noqa: F401
from tests.ynpd.server.harness import failed_check, kill, stop
from ynp.v1.common_pb2 import CLOCK_CPU, RECORDING_RECORDER
from ynp_attach.sampler import Sampler
from ynpd.fleet.push.pusher import Pusher
from ynpd.server.options.parsing import parse_daemon_options
from ynpd.sessions import attachment
from ynpd.sessions.host import Host

BUSY = "__main__.compute"
QUICK = "push_period=100ms", "recorder_rate=50"


@pytest.fixture
def pyroscope():
    with Server() as server:
        yield server


@pytest.fixture
def collector():
    with Server() as server:
        yield server


@pytest.fixture
def start(start_daemon):  # noqa: F811
    return start_daemon


def await_line(daemon, words):
    return next(line for line in daemon.process.stderr if words in line)


def summed(pushes):
    return sum((each.stacks for each in pushes), Counter())


def await_more(server, count=3):
    wanted = len(server.on("wall")) + count
    server.until(lambda: len(server.on("wall")) >= wanted)


def test_both_servers_get_all_that_the_recorder_holds(
    start, launch, pyroscope, collector, tmp_path
):
    (tmp_path / "headers").write_bytes(b"\xef\xbb\xbf# ours\r\n\r\nx-scope-orgid :  team a\r\n")
    daemon = start(
        *QUICK,
        f"pyroscope_url={pyroscope.serve().url.replace('//', '//me:s%2Fcret@')}/",
        f"otlp_url={collector.serve().url}/v1development/profiles",
        f"otlp_headers_file={tmp_path / 'headers'}",
        "push_label=region:eu-1",
    )
    target = launch("service.py", 2)
    session = daemon.attach(target.pid, "app_name=shop")
    await_more(pyroscope)
    target.kill()
    daemon.until(session, lambda now: now.end_reason)
    selector = {"data": RECORDING_RECORDER}
    wall = daemon.grid(session.id, selector=selector)
    cpu = daemon.grid(session.id, selector={**selector, "clock": CLOCK_CPU})
    for server in pyroscope, collector:
        server.until(lambda s=server: summed(s.on("wall")).total() >= wall.coverage.total_ns)
    assert "cret" not in stop(daemon)

    for server in pyroscope, collector:
        assert summed(server.on("wall")).total() == wall.coverage.total_ns
        assert summed(server.on("cpu")).total() == cpu.coverage.total_ns
        (row,) = [row for row in wall.rows if row.name == "compute"]
        assert sum(each.spent_in(BUSY) for each in server.on("wall")) == row.total_ns
    assert summed(pyroscope.pushes) == summed(collector.pushes)
    assert all(a.end_ns <= b.start_ns for a, b in pairwise(pyroscope.on("wall")))

    host, unit = os.uname().nodename, session.process.unit
    ours, theirs = pyroscope.pushes[0], collector.pushes[0]
    assert (ours.labels.pop("unit", ""), theirs.labels.pop("systemd.unit", "")) == (unit, unit)
    assert ours.labels == {"service_name": "shop", "host": host, "region": "eu-1"}
    assert theirs.labels == {"service.name": "shop", "host.name": host, "region": "eu-1"}
    assert ours.headers["Authorization"] == f"Basic {base64.b64encode(b'me:s/cret').decode()}"
    assert (theirs.headers["X-Scope-OrgID"], theirs.headers["Authorization"]) == ("team a", None)
    assert "X-Scope-OrgID" not in ours.headers

    (tmp_path / "pushed").write_bytes(pyroscope.on("wall")[0].body)
    go = shutil.which("go") or lacking("Go")
    assert BUSY in subprocess.check_output(
        [go, "tool", "pprof", "-raw", tmp_path / "pushed"], text=True
    )


def test_two_sessions_and_sampling_count_each_moment_once(start, launch, pyroscope):
    daemon = start(*QUICK, f"pyroscope_url={pyroscope.serve().url}")
    target = launch("obedient.py")
    first = daemon.attach(target.pid, "app_name=shop")
    await_more(pyroscope, 2)
    second = daemon.attach(target.pid, "sampling")
    await_more(pyroscope, 2)
    daemon.start(first, rate_hz=500)
    await_more(pyroscope)
    daemon.detach(second, discard=True)
    daemon.stop(first)
    held = daemon.grid(first.id, selector={"data": RECORDING_RECORDER}).coverage
    pyroscope.until(lambda: pyroscope.pushes[-1].start_ns > held.end_time.ToNanoseconds())
    stop(daemon)
    pushes = pyroscope.on("wall")
    assert {each.labels["service_name"] for each in pushes} == {"shop"}
    elapsed_ns = max(each.end_ns for each in pushes) - min(each.start_ns for each in pushes)
    assert 0.9 * held.total_ns < summed(pushes).total() < 1.1 * elapsed_ns


def test_a_discarded_session_is_pushed_at_shutdown_and_not_again(start, launch, collector):
    options = f"otlp_url={collector.serve().url}", "push_period=10m"
    daemon = start(*options)
    sessions = [daemon.attach(launch("obedient.py").pid, f"app_name={name}") for name in "ab"]
    for session in sessions:
        daemon.until_sampled(session)
    daemon.detach(sessions[0], discard=True)
    stop(daemon)

    stop_ns = time.time_ns()
    again = start(*options, *QUICK)
    collector.until(lambda: sum(each.start_ns > stop_ns for each in collector.on("wall")) >= 2)
    stop(again)
    for name, several in ("a", False), ("b", True):
        pushes = [each for each in collector.on("wall") if each.labels["service.name"] == name]
        bodies = {each.body: each for each in pushes}.values()  # a reply may have come too late
        assert (len(bodies) > 1) == several
        assert bodies
        assert all(a.end_ns <= b.start_ns for a, b in pairwise(bodies))


def test_an_outage_and_a_kill_lose_nothing_queued_and_hold_up_no_other(
    start, launch, pyroscope, collector
):
    options = f"pyroscope_url={pyroscope.url}", f"otlp_url={collector.serve().url}"
    daemon = start(*QUICK, *options)
    target = launch("obedient.py")
    daemon.attach(target.pid)
    assert "will try again" in await_line(daemon, "cannot push")
    await_more(collector, 4)
    kill(daemon)
    target.kill()
    expected = [each.stacks for each in collector.pushes]

    pyroscope.serve()
    assert "waiting" in await_line(start(*options), "pushing profiles to " + pyroscope.url)
    pyroscope.until(lambda: len(pyroscope.pushes) >= len(expected))
    assert [each.stacks for each in pyroscope.pushes[: len(expected)]] == expected


def test_a_server_that_hangs_does_not_keep_the_daemon(start, launch, pyroscope):
    pyroscope.reply = HANG
    daemon = start(*QUICK, f"pyroscope_url={pyroscope.serve().url}")
    daemon.attach(launch("obedient.py").pid)
    pyroscope.until(lambda: pyroscope.tries)
    stop(daemon)
    assert list((daemon.state / "push" / "pyroscope").iterdir())


def test_a_stuck_read_keeps_no_other_target_from_being_pushed(
    launch, pyroscope, tmp_path, monkeypatch
):
    options = f"state_dir={tmp_path}", f"pyroscope_url={pyroscope.serve().url}", *QUICK
    settings, defaults = parse_daemon_options([*options, "telemetry_limit=2s"])
    host, pusher = Host(settings.host, defaults), Pusher(settings)
    release, drain, drained = threading.Event(), Sampler.drain, []

    def first_is_stuck(sampler, *arguments, **named):
        drained.append(sampler)
        if sampler is drained[0]:
            release.wait()
        return drain(sampler, *arguments, **named)

    def pushed(name):
        return sum(each.labels["service_name"] == name for each in pyroscope.on("wall"))

    monkeypatch.setattr(Sampler, "drain", first_is_stuck)
    monkeypatch.setattr(attachment, "PATIENCE_SECONDS", 0.2)
    with ExitStack() as stack:
        list(pusher.open(SimpleNamespace(host=host)))
        host.start()
        pusher.start()
        for ending in pusher.close, host.close, release.set:
            stack.callback(ending)
        host.registry.attach(launch("obedient.py").pid, {"app_name": "stuck"})
        until(lambda: drained)
        host.registry.attach(launch("obedient.py").pid, {"app_name": "sound"})
        pyroscope.until(lambda: pushed("sound") >= 2)
        assert not pushed("stuck")
        release.set()
        pyroscope.until(lambda: pushed("stuck"))


@pytest.mark.parametrize(
    ("option", "content", "words"),
    [
        ("otlp_url=grpc://me:hush@127.0.0.1:4317", "", "is not a valid otlp_url"),
        ("otlp_url=http://me:1/hush@127.0.0.1", "", "write / as %2F"),
        ("push_label=host:x", "", "sets host itself"),
        ("push_label=pyroscope_spy:x", "", "sets pyroscope_spy itself"),
        ("otlp_headers_file=FILE", "\nBearer hush", "line 2: This is not a header"),
        ("push_ca=FILE", "hush", "holds no certificate"),
    ],
)
def test_wrong_options_are_refused_without_their_secrets(option, content, words, tmp_path):
    (tmp_path / "file").write_text(content)
    option = option.replace("FILE", str(tmp_path / "file"))
    said = failed_check(tmp_path, "otlp_url=http://127.0.0.1:1", option, status=2)
    assert words in said
    assert "hush" not in said
