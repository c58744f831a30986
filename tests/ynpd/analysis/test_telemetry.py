"""Downsampled telemetry keeps peaks, gaps and what is unknown."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ynpd.analysis.flights import at, flight
from tests.ynpd.recordings import EPOCH_NS, MS
from ynp.v1.common_pb2 import Process
from ynp.v1.view_pb2 import Selector
from ynpd.analysis.telemetry import news, telemetry
from ynpd.profile.telemetry import COLUMNS, Telemetry, joined


def readings(count, start_ms=0, process=0, **values):
    times = EPOCH_NS + (start_ms + 1000 * np.arange(1, count + 1)) * MS
    given = {"time_ns": times, "span_ns": 1000 * MS, "process": process, **values}
    return Telemetry({name: np.full(count, given.get(name, -1), np.int64) for name in COLUMNS})


def points(*parts, limit=0, **selector):
    return telemetry(flight(telemetry=joined(parts)), Selector(**selector), None, limit).points


@given(st.integers(0, 99), st.integers(1, 120))
def test_a_peak_survives_any_limit(second, limit):
    found = points(readings(100, cpu_ns=(np.arange(100) == second) * 1000 * MS), limit=limit)
    assert len(found) <= limit
    assert max(point.peak.cpu_cores for point in found) == 1
    assert sum(p.mean.cpu_cores * p.recorded_ns for p in found) == pytest.approx(1000 * MS)


def test_unknown_is_not_zero():
    (point,) = points(readings(3, open_files=[4, -1, 8], read_bytes=0), limit=1)
    assert {f.name: value for f, value in point.mean.ListFields()} == {
        "open_files": 6,
        "read_bytes_per_second": 0,
    }


def test_a_gap_stays_a_gap_and_a_range_cuts():
    parts = readings(50), readings(50, 52_000)
    found = points(*parts, limit=4)
    assert [point.after_gap for point in found].count(True) == 1
    assert all(
        p.time.ToNanoseconds() - p.start_time.ToNanoseconds() == p.recorded_ns for p in found
    )
    assert len(points(*parts, start=at(48_500), end=at(54_000))) == 4
    assert not points(*parts, start=at(900_000))


def test_processes_add_up_though_their_readings_do_not_line_up():
    found = points(
        readings(10, rss_bytes=100, cpu_ns=500 * MS, threads=1),
        readings(10, 300, 1, rss_bytes=20, cpu_ns=250 * MS),
    )
    assert {(p.mean.rss_bytes, p.peak.cpu_cores) for p in found[1:]} == {(120, 0.75)}
    assert not found[-1].mean.HasField("threads")


def test_a_worker_and_its_replacement_do_not_add_up():
    found = points(readings(5, rss_bytes=100), readings(5, 5000, 1, rss_bytes=100), limit=3)
    assert {point.peak.rss_bytes for point in found} == {100}


@pytest.mark.parametrize(("after_ms", "missed"), [(5000, False), (2000, True)])
def test_a_resumed_stream_says_if_readings_are_missing(after_ms, missed):
    empty, *replies = news([readings(2500, 5000)], EPOCH_NS + after_ms * MS, Process())
    assert not empty.points
    assert [(len(reply.points), reply.missed) for reply in replies] == [
        (2000, missed),
        (500, False),
    ]
