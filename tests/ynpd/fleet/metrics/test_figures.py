"""The page tells the truth about real targets and the daemon."""

import re
import signal
import socket
import threading
import time
from types import SimpleNamespace

import psutil
import pytest

from tests import interpreters
from tests.waiting import until
from tests.ynpd.fleet import brokers
from tests.ynpd.fleet.scraping import (
    BRISK,
    DOC,
    Scrape,
    daemon_with_metrics,
    fresh,
    promtool,
    scrape,
)
from tests.ynpd.server.harness import stop, tell
from ynp.v1 import common_pb2, session_pb2
from ynp_attach.sampler import Sampler
from ynpd.fleet.metrics.page import Page
from ynpd.server.options.parsing import parse_daemon_options
from ynpd.server.outlet import Figure, Outlet
from ynpd.sessions import vitals
from ynpd.sessions.host import Host

TELEMETRY = common_pb2.RECORDING_TELEMETRY


def counters(page, session):
    return {
        (each.name, *sorted(each.labels.items())): each.value
        for each in page.find(session=session.id)
        if each.name.endswith("_total")
    }


def test_telemetry_is_what_the_target_did(daemon, launch):
    target = launch("obedient.py")
    tell(target, "import gc, os, threading, time; gc.disable()")
    session = daemon.attach(target.pid)
    before = fresh(daemon, session)
    tell(target, "end = time.process_time() + 0.2")
    tell(target, "while time.process_time() < end: pass")
    tell(target, "kept = b'x' * 50_000_000; os.write(os.open('/dev/null', os.O_WRONLY), kept)")
    tell(target, "threading.Thread(target=threading.Event().wait).start()")
    tell(target, "for _ in range(3): gc.collect()")
    fresh(daemon, session)
    after = fresh(daemon, session)

    def growth(name, **labels):
        first, last = (
            page.value(f"target_{name}", session=session.id, **labels) for page in (before, after)
        )
        return last - first

    kernel = psutil.Process(target.pid)
    assert 0.2 <= growth("cpu_seconds_total") <= sum(kernel.cpu_times()[:2]) + 0.02
    assert growth("resident_memory_bytes") == pytest.approx(50e6, rel=0.1)
    assert growth("io_bytes_total", direction="write") == pytest.approx(50e6, abs=100)
    assert growth("gc_collections_total", generation="full") == 3
    assert (growth("threads"), growth("open_fds")) == (1, 1)
    elapsed = growth("last_reading_timestamp_seconds")
    assert growth("observed_seconds_total") == pytest.approx(elapsed, rel=0.5)


def test_the_page_passes_promtool_and_the_doc_names_each_metric(daemon, launch):
    target = launch("dozing.py")
    session = daemon.attach(target.pid, "sampling", "exceptions=on")
    fresh(daemon, session)
    page = scrape(
        daemon, lambda page: len(page.find("recording_achieved", session=session.id)) == 2
    )
    promtool("check", "metrics", text=page.text)
    assert {each.name for each in page.find()} == set(re.findall(r"\bynpd_\w+[a-z]\b", DOC))
    assert page.value("recording_cpu_seconds_total", session=session.id, recording="recorder") > 0
    assert "process_resident_memory_bytes " in page.text


def test_health_equals_the_status_and_outlasts_a_clear(daemon, launch):
    session = daemon.attach(launch("dozing.py").pid)
    daemon.start(session, rate_hz=200)
    labels = {"session": session.id, "recording": "sampling"}
    page = scrape(daemon, lambda page: page.value("recording_achieved_rate_hertz", **labels))
    assert page.value("recording_requested_rate_hertz", **labels) == 200
    daemon.process.send_signal(signal.SIGSTOP)  # so that the sampler misses ticks
    time.sleep(0.1)
    daemon.process.send_signal(signal.SIGCONT)
    late = labels | {"reason": "late"}
    scrape(daemon, lambda page: page.value("recording_lost_ticks_total", **late))
    health = daemon.stop(session).recordings[0].health

    before = fresh(daemon, session)
    ticks = before.value("recording_ticks_total", **labels)
    assert ticks == health.ticks
    seconds = before.value("recording_sampled_seconds_total", **labels)
    assert ticks / seconds == pytest.approx(health.achieved_rate_hz)
    assert before.value("recording_lost_ticks_total", **late) == health.lost_ticks["late"]
    assert before.value("recording_running", **labels) == 0
    assert not [each for each in before.find(**labels) if "hertz" in each.name]

    daemon.clear(session)
    daemon.stub.ClearRecording(
        session_pb2.ClearRecordingRequest(session_id=session.id, recording=TELEMETRY)
    )
    assert not daemon.status(session).recordings[0].health.lost_ticks
    earlier, later = counters(before, session), counters(fresh(daemon, session), session)
    assert [name for name in earlier if later.get(name, earlier[name]) < earlier[name]] == []
    assert {name for name in earlier if "recording" in name[0]} <= set(later)


def test_drops_are_counted_and_a_restart_counts_from_zero(launch, tmp_path_factory):
    state, options = tmp_path_factory.mktemp("s"), (*BRISK, "buffer_limit=4K")
    with daemon_with_metrics(*options, state=state) as daemon:
        session = daemon.attach(launch("dozing.py").pid, shared=True)
        daemon.start(session, rate_hz=1000)
        name = "recording_lost_ticks_total"
        labels = {"session": session.id, "recording": "sampling", "reason": "buffer_full"}
        scrape(daemon, lambda page: page.value(name, **labels))
        dropped = daemon.stop(session).recordings[0].health.lost_ticks["buffer_full"]
        assert fresh(daemon, session).value(name, **labels) >= dropped > 0
        stop(daemon)
    with daemon_with_metrics(*BRISK, state=state) as daemon:
        assert daemon.start(session).recordings[0].health.lost_ticks["buffer_full"] >= dropped
        page = scrape(daemon, lambda page: page.find(name, **labels))
        assert page.value(name, **labels) == 0


def test_what_is_unknown_is_absent(daemon, launch):
    target = launch("obedient.py", python=interpreters.require("3.14t"))
    session = daemon.attach(target.pid, "stack_telemetry=states")
    page = fresh(daemon, session)
    assert page.value("target_threads", session=session.id) == 1
    for name in "target_gil", "target_frozen", "target_deadlocked", "target_loop":
        assert not page.find(name, session=session.id)
    assert not page.find(session=session.id, recording="sampling")

    daemon.stub.StopRecording(
        session_pb2.StopRecordingRequest(session_id=session.id, recording=TELEMETRY)
    )
    page = scrape(daemon, lambda page: not page.value("recording_running", session=session.id))
    assert not page.find("target", session=session.id)
    assert page.value("session_overdue", session=session.id) == 0


def test_a_process_counts_once_and_goes_with_its_sessions(daemon, launch):
    target = launch("obedient.py")
    pid = str(target.pid)
    private = daemon.attach(target.pid)
    fresh(daemon, private)
    shared = daemon.attach(target.pid, shared=True)
    page = fresh(daemon, shared)
    assert len(page.find("session_info", pid=pid)) == 2
    assert {each.labels["session"] for each in page.find("target", pid=pid)} == {shared.id}
    daemon.detach(shared)
    assert not fresh(daemon, private).find(session=shared.id)
    target.kill()
    scrape(daemon, lambda page: not page.find(pid=pid))


def test_deadlocks_and_stalls_show(daemon, launch):
    locked, loop = launch("obedient.py"), launch("stalling.py", "asyncio")
    tell(locked, "import threading; a, b = threading.RLock(), threading.RLock()")
    tell(locked, "both = threading.Barrier(2)")
    tell(locked, "def cross(x, y): x.acquire(); both.wait(); y.acquire()")
    tell(locked, "for each in (a, b), (b, a): threading.Thread(target=cross, args=each).start()")
    one, other = daemon.attach(locked.pid, "frozen_after=200ms"), daemon.attach(loop.pid)

    def stalls():
        tell(loop, "sleeping")
        return fresh(daemon, other).value("target_loop_stalls_total", session=other.id)

    before = fresh(daemon, other).value("target_loop_stalls_total", session=other.id)
    until(lambda: stalls() > before)
    page = scrape(daemon, lambda page: page.value("target_deadlocked_threads", session=one.id) == 2)
    assert page.value("target_frozen_threads", session=one.id) == 2


@pytest.fixture
def inside(tmp_path):
    """A daemon's host in this process, and a function that makes its page."""
    settings, defaults = parse_daemon_options([f"state_dir={tmp_path}", *BRISK])
    context = SimpleNamespace(settings=settings, host=Host(settings.host, defaults), outlets=[])
    context.scrape = lambda: Scrape(Page(context).get(False))
    context.host.start()
    yield context
    context.host.close()


def test_a_stuck_read_holds_up_no_scrape_and_leaves_no_stale_figure(inside, launch, monkeypatch):
    inside.host.registry.attach(launch("dozing.py").pid, {})
    until(lambda: inside.scrape().find("target"))
    release, drain = threading.Event(), Sampler.drain
    monkeypatch.setattr(Sampler, "drain", lambda *a, **k: release.wait() and drain(*a, **k))
    try:
        with monkeypatch.context() as impatient:
            impatient.setattr(vitals, "_PATIENCE_SECONDS", 0)
            until(lambda: not inside.scrape().find("recording_achieved"))
            page = until(lambda: (page := inside.scrape()).value("session_overdue") and page)
        assert not page.find("target")
    finally:
        release.set()
    until(lambda: inside.scrape().find("target"))


def test_outlets_figures_are_published_though_one_outlet_fails(inside, caplog):
    class Broken(Outlet):
        def figures(self):
            raise RuntimeError("no figures")

    class Sound(Outlet):
        def figures(self):
            for number, endpoint in enumerate(("one", 'an "other"')):
                yield Figure("sent_bytes", "Sent.", number, True, {"endpoint": endpoint})
                yield Figure("queue_bytes", "Queued.", 7, labels={"endpoint": endpoint})

    inside.outlets += Broken(), Sound()
    page = inside.scrape()
    promtool("check", "metrics", text=page.text)
    assert page.value("sent_bytes_total", endpoint='an "other"') == 1
    assert "# TYPE ynpd_sent_bytes_total counter" in page.text
    assert "# TYPE ynpd_queue_bytes gauge" in page.text
    assert "Broken has no figures" in caplog.text


def test_the_rate_that_the_budget_allows_shows_beside_the_one_asked_for(inside, launch):
    session = inside.host.registry.attach(launch("dozing.py").pid, {"sampling": True})
    session.throttle(20)
    page = inside.scrape()
    assert page.value("recording_requested_rate_hertz", recording="sampling") == 100
    assert page.value("recording_allowed_rate_hertz", recording="sampling") == 20


def test_rows_that_a_probe_table_drops_are_counted(daemon, launch):
    target = launch("obedient.py")
    tell(target, "import sqlite3; db = sqlite3.connect(':memory:')")
    session = daemon.attach(target.pid, "probe_on=*", "probe_table_length_limit=1")

    def dropped():
        tell(target, "db.execute('select 1'); open('/dev/null').close()")
        found = scrape(daemon).find("recording_lost_events", session=session.id, recording="probes")
        return {each.labels["reason"] for each in found if each.value}

    assert until(dropped) <= {
        why for each in daemon.status(session).recordings for why in each.lost
    }


def test_the_figures_of_a_broker_and_of_pushes_pass_promtool():
    with brokers.cluster() as cluster, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        broker = f"broker_url={cluster.url}", f"broker_token={cluster.token}"
        with daemon_with_metrics(*broker, f"pyroscope_url={url}", f"otlp_url={url}") as daemon:
            page = scrape(daemon, lambda page: page.value("broker_connected"))
    promtool("check", "metrics", text=page.text)
    series = [(each.name, *sorted(each.labels.items())) for each in page.find("push")]
    assert len(set(series)) == len(series) > 0
    assert cluster.token not in page.text
