"""Follows the telemetry of a session and its children."""

import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ynpd.profile.telemetry import Telemetry, joined

if TYPE_CHECKING:
    from ynpd.sessions.session import Session

_PAUSE_SECONDS = (0.05, 0.5)  # the least and the most
_IN_FLIGHT_NS = 20_000_000  # a reading is dated a moment before it can be drained


def follow(session: "Session", after_ns: int, cancelled: threading.Event) -> Iterator[Telemetry]:
    """Yield the readings later than a time, as they come, until the session has ended.

    A follower reads the rings from a place of its own, so nobody waits for it. All processes are
    read up to one moment, so that the latest time that it got is where it can resume.
    """
    places: dict[str, tuple[int, int]] = {}  # each member's number, and its last reading
    numbered = 0
    while not cancelled.is_set():
        ended, until_ns = bool(session.ending), time.time_ns() - _IN_FLIGHT_NS
        parts, before, places = [], places, {}
        for member in session.members():
            if member.id not in before:
                before[member.id], numbered = (numbered, after_ns), numbered + 1
            number, last_ns = before[member.id]
            part = member.own_telemetry(last_ns).of_process(number)
            parts.append(part if ended else part.where(part.columns["time_ns"] <= until_ns))
            places[member.id] = number, (parts[-1].span_ns or (0, last_ns))[1]
        if news := joined(parts):
            yield news
        if ended:
            return
        least, most = _PAUSE_SECONDS
        cancelled.wait(min(max(session.settings.telemetry_period / 2, least), most))
