"""The limits on sessions, live and ended, in a host inside this process."""

import os
import signal
from contextlib import ExitStack

import pytest

from tests.waiting import until
from tests.ynpd.recordings import Run, profile_of
from tests.ynpd.sessions.families import worker
from ynp.v1.common_pb2 import CLOCK_CPU, CLOCK_WALL
from ynp.v1.session_pb2 import SamplingSettings
from ynpd.sessions import keeper
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.host import Host
from ynpd.sessions.settings import HostSettings, SessionSettings, TextFile


@pytest.fixture
def open_host(tmp_path):
    with ExitStack() as stack:

        def open_(**settings):
            host = Host(HostSettings(dir=tmp_path, **settings), SessionSettings())
            stack.callback(host.close)
            return host

        yield open_


def refused(reason, call, *arguments):
    with pytest.raises(Refusal) as caught:
        call(*arguments)
    assert caught.value.reason is reason
    return caught.value.cause


def recording(session):
    return session.status().recordings[0]


def test_max_sessions_counts_the_live_ones(open_host, launch):
    registry, pid = open_host(max_sessions=1).registry, launch("obedient.py").pid
    first = registry.attach(pid, {}, shared=True)
    assert "max_sessions" in refused(Reason.LIMIT_EXCEEDED, registry.attach, pid, {})
    assert registry.attach(pid, {}, shared=True) is first
    registry.detach(first, discard=False)
    assert registry.attach(pid, {}) is not first


def test_max_rate_refuses_a_request_and_lowers_the_default(open_host, launch):
    session = open_host(max_rate=50).registry.attach(launch("obedient.py").pid, {"sampling": True})
    faster = SamplingSettings(rate_hz=51)
    assert "max_rate" in refused(Reason.LIMIT_EXCEEDED, session.sampling.start, faster)
    assert session.sampling_rate() == 50


def test_a_full_buffer_drops_the_oldest_and_says_so(open_host, launch):
    session = open_host(buffer_limit=16 << 10).registry.attach(launch("obedient.py").pid, {})
    session.sampling.start(SamplingSettings(rate_hz=5000))
    until(lambda: recording(session).health.lost_ticks.get("buffer_full"))


def test_past_the_total_the_largest_recording_gives_way(open_host, launch):
    registry = open_host(buffer_limit=64 << 10, total_buffer_limit=80 << 10).registry
    light, *heavy = (registry.attach(launch("obedient.py").pid, {}) for _ in range(3))
    light.sampling.start(SamplingSettings(rate_hz=10))
    for session in heavy:
        session.sampling.start(SamplingSettings(rate_hz=5000))
    until(lambda: all(recording(each).health.lost_ticks.get("buffer_full") for each in heavy))
    for session in heavy:
        session.sampling.stop()
    assert sum(each.holdings.size_bytes for each in (light, *heavy)) <= 80 << 10
    assert "buffer_full" not in recording(light).health.lost_ticks


def test_throttling_shows_and_leaves_the_rate_asked_for(open_host, launch):
    session = open_host().registry.attach(launch("obedient.py").pid, {"sampling": True})
    spent_ns = until(session.sampler_cpu_ns)
    session.throttle(10)
    assert (recording(session).throttled_rate_hz, session.sampling_rate()) == (10, 100)
    session.sampling.clear()
    assert until(lambda: recording(session).health.achieved_rate_hz) <= 21
    session.throttle(None)
    assert not recording(session).HasField("throttled_rate_hz")
    assert session.sampler_cpu_ns() > spent_ns


def test_sampling_settings_are_read_at_each_start(open_host, launch, tmp_path):
    path = tmp_path / "sampling.txt"
    options = {"sampling_settings_path": TextFile.at(path, optional=True)}
    session = open_host().registry.attach(launch("obedient.py").pid, options)

    def start(text, **asked):
        path.write_text(text)
        session.sampling.start(SamplingSettings(**asked))
        return recording(session).settings.rate_hz, recording(session).settings.clock

    assert start("sampling_period_ms=5\ntime=cpu") == (200, CLOCK_CPU)
    assert start("sampling_period_ms=4") == (250, CLOCK_WALL)
    assert start("sampling_period_ms=4", rate_hz=30) == (30, CLOCK_WALL)
    assert "line 1" in refused(Reason.INVALID_ARGUMENT, start, "nonsense")
    assert session.sampling_rate() == 30


def test_an_ended_session_expires_into_a_snapshot(open_host, launch):
    host, target = open_host(), launch("obedient.py")
    lasting = host.registry.attach(target.pid, {})
    brief = host.registry.attach(target.pid, {"sampling": True, "telemetry_limit": 0.1})
    until(brief.holdings.extent)
    target.kill()
    until(lambda: host.registry.sessions() == [lasting])
    assert [bool(snapshot.samples) for snapshot in host.library.snapshots()] == [True]


def test_nothing_is_remembered_of_snapshots_that_retention_has_deleted(open_host):
    library, profile = open_host(keep_size=1).library, profile_of([Run(("a",))])
    assert library.find(library.save(profile, "looked-at").id)
    for number in range(3):
        last = library.save(profile, f"unseen-{number}")
    assert len(library._known) == 1
    assert [library.find(last.id)] == list(library._known)


def test_making_room_saves_many_workers_at_once(open_host, launch, monkeypatch):
    monkeypatch.setattr(keeper, "MAX_ENDED_SESSIONS", 7)
    host, master = open_host(), launch("prefork.py")
    pids = [worker(master) for _ in range(8)]
    options = {"children": True, "sampling": True, "telemetry_limit": 0.01}
    parent = host.registry.attach(master.pid, options)
    until(lambda: sum(bool(child.holdings.extent()) for child in parent.family.children) == 8)
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    until(lambda: len(parent.family.children) == 5)
    (snapshot,) = host.library.snapshots()
    assert recording(parent).health.lost_ticks["buffer_full"] == snapshot.samples


def test_a_session_ends_when_its_watcher_has_gone(open_host, launch, monkeypatch):
    monkeypatch.setattr(keeper, "UNWATCHED_SECONDS", 3600)
    registry, pid = open_host().registry, launch("obedient.py").pid
    watched = registry.attach(pid, {"sampling": True}, while_watched=True)
    with registry.keeper.watching(watched):
        monkeypatch.setattr(keeper, "UNWATCHED_SECONDS", 0.1)
        scripts = registry.attach(pid, {"sampling": True})
        forsaken = registry.attach(pid, {"sampling": True}, while_watched=True)
        assert until(lambda: forsaken.ending).reason == "its client went away"
        assert not watched.ending
    until(lambda: watched.ending)
    assert scripts.sampling_rate()
