"""Switches, clears and follows the telemetry and the recorder of a session and its children."""

import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ynpd.profile.model import TELEMETRY
from ynpd.profile.telemetry import Telemetry
from ynpd.sessions.attachment import Attachment
from ynpd.sessions.holdings import ALWAYS_ON

if TYPE_CHECKING:
    from ynpd.sessions.session import Session

_FOLLOWER_PAUSE_SECONDS = 0.05, 0.5


class TelemetryCommands:
    def __init__(self, session: "Session", attachment: Attachment) -> None:
        self._session = session
        self._attachment = attachment
        self._recorder = attachment.recorder

    def switch(self, running: bool) -> None:
        once_ended = None if running else lambda: None
        self._attachment.change(lambda: self._recorder.switch(running), once_ended)
        self._session.family.command(lambda child: child.telemetry.switch(self._recorder.running))
        self._session.remember()

    def clear(self) -> None:
        session = self._session
        self._attachment.change(self._recorder.clear, once_ended=session.holdings.clear_always_on)
        session.family.command(lambda child: child.telemetry.clear(), ended_too=True)
        session.forget_stored(ALWAYS_ON)

    def follow(self, after_ns: int, cancelled: threading.Event) -> Iterator[Telemetry]:
        """Yield its own process's readings later than a time, as they come, until the end.

        A follower reads the ring from a place of its own, so nobody waits for it.
        """
        session = self._session
        while not cancelled.is_set():
            ended = bool(session.ending)
            self._attachment.flush([TELEMETRY])
            if news := session.holdings.telemetry.telemetry(after_ns):
                after_ns = int(news.columns["time_ns"][-1])
                yield news
            if ended:
                return
            least, most = _FOLLOWER_PAUSE_SECONDS
            cancelled.wait(min(max(session.settings.telemetry_period / 2, least), most))
