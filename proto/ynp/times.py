"""Reads durations and points in time as people type them."""

import re
from datetime import date, datetime, time, timedelta

from google.protobuf.duration_pb2 import Duration

from ynp.errors import InvalidArgument
from ynp.v1.view_pb2 import TimePoint

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_PART = rf"({_NUMBER})\s*(ms|s|m|h|d)\s*"
_LONGEST = timedelta(days=36500).total_seconds()


def duration(value: float | timedelta | str) -> Duration:
    """Seconds, a timedelta, or text such as `90`, `500ms` or `1m30s`."""
    if isinstance(value, str):
        seconds = _seconds_in(value)
    else:
        seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if not 0 <= seconds <= _LONGEST:
        raise InvalidArgument(f"The duration {value} is out of range.", "Give 0 to 36500 days.")
    result = Duration()
    result.FromNanoseconds(round(seconds * 1e9))
    return result


def point(value: datetime | timedelta | str) -> TimePoint:
    """A moment, an offset from the start or, if negative, from the end, or text for either."""
    if isinstance(value, timedelta):
        if value < timedelta():
            return TimePoint(before_end=duration(-value))
        return TimePoint(after_start=duration(value))
    if isinstance(value, datetime):
        moment = TimePoint()
        moment.time.FromDatetime(value.astimezone())
        return moment
    text = value.strip().upper()
    if text.startswith("-"):
        return TimePoint(before_end=duration(value.strip()[1:]))
    if text.startswith("+"):
        return TimePoint(after_start=duration(value.strip()[1:]))
    try:
        if re.match(r"\d\d?:", text):
            today = time.fromisoformat(text if text[2:3] == ":" else f"0{text}")
            return point(datetime.combine(date.today(), today))
        return point(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        raise InvalidArgument(
            f"'{value}' is not a time.",
            "Write it like 2026-01-31T14:05:00Z, 14:05, 14:05:30, -10m or +10s.",
        ) from None


def _seconds_in(value: str) -> float:
    text = value.strip().lower()
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise InvalidArgument(
            f"'{value}' is not a duration.", "Write it like 500ms, 30s, 5m or 2h."
        )
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text))
