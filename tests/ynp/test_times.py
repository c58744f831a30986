"""Durations and times, as people type them."""

import time
from datetime import UTC, date, datetime, timedelta

import pytest

import ynp
from ynp import times


@pytest.mark.parametrize(
    ("value", "milliseconds"),
    [
        ("90", 90_000),
        (".5", 500),
        ("250ms", 250),
        (" 1M 30S ", 90_000),
        ("1.5h", 5_400_000),
        (2, 2000),
        (timedelta(minutes=1), 60_000),
    ],
)
def test_duration(value, milliseconds):
    assert times.duration(value).ToMilliseconds() == milliseconds


@pytest.mark.parametrize("value", ["", "s", "5x", "-1", "1m30", "inf", "9" * 400, -1, float("nan")])
def test_bad_duration(value):
    with pytest.raises(ynp.InvalidArgument):
        times.duration(value)


@pytest.mark.parametrize(
    ("value", "field", "seconds"),
    [
        ("-10m", "before_end", 600),
        ("-0s", "before_end", 0),
        ("+10s", "after_start", 10),
        (timedelta(seconds=-3), "before_end", 3),
        (timedelta(seconds=3), "after_start", 3),
        ("1970-01-01T01:00:00Z", "time", 3600),
        ("1970-01-01t03:00:00+02:00", "time", 3600),
        ("1970-01-01 01:00:00.25z", "time", 3600),
        (datetime(1970, 1, 1, 1, tzinfo=UTC), "time", 3600),
    ],
)
def test_point(value, field, seconds):
    point = times.point(value)
    assert point.WhichOneof("point") == field
    assert getattr(point, field).seconds == seconds


def test_a_time_of_day_is_today_in_the_clients_zone():
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "XXX-9")
            time.tzset()
            today = date.today()
            expected = datetime(today.year, today.month, today.day, 0, 5, tzinfo=UTC)
            assert times.point("9:05").time.ToDatetime(UTC) == expected
            assert times.point("09:05:30").time.ToDatetime(UTC) == expected + timedelta(seconds=30)
    finally:
        time.tzset()


@pytest.mark.parametrize("value", ["", "noon", "25:00", "10s", "-", "2026-13-01T00:00:00Z"])
def test_bad_point(value):
    with pytest.raises(ynp.InvalidArgument):
        times.point(value)
