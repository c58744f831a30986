"""Runs what happens unattended: triggers, automatic snapshots, retention and the CPU budget."""

import threading
import time
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from ynp.v1 import trigger_pb2
from ynpd.sessions.budget import Budget
from ynpd.sessions.heap.capturer import Capturer
from ynpd.sessions.library import Library
from ynpd.sessions.settings import HostSettings, SessionSettings

if TYPE_CHECKING:
    from ynpd.sessions.attendant import Attendant
    from ynpd.sessions.session import Session

_LEDGER = "snapshots.ledger"
_CLOSE_PATIENCE_SECONDS = 20.0


class Automation:
    def __init__(self, settings: HostSettings, library: Library, capturer: Capturer) -> None:
        self._state_dir = settings.state_dir
        self._library = library
        self._capturer = capturer
        self._budget = Budget(settings.cpu_budget)
        self._lock = threading.Lock()
        self._attendants: dict[Session, Attendant] = {}
        # An attendant holds its session, so only this outlasts it, while the registry has that.
        self._last_triggers: WeakKeyDictionary[Session, list[trigger_pb2.Trigger]]
        self._last_triggers = WeakKeyDictionary()

    def start(self) -> None:
        if self._state_dir:
            self._library.retention.start(self._state_dir / _LEDGER)

    def check(self, settings: SessionSettings) -> None:
        """Refuse settings whose triggers cannot be read."""
        from ynpd.sessions.triggers.parsing import read_triggers  # a dump does without it

        read_triggers(settings.triggers)

    def adopt(self, session: "Session") -> None:
        from ynpd.sessions.attendant import Attendant  # loads NumPy, which a dump does without

        on_done = partial(self._retire, session)
        attendant = Attendant(session, self._library, self._capturer, self._budget, on_done)
        with self._lock:
            self._attendants[session] = attendant
        attendant.start()

    def reconfigured(self, session: "Session") -> None:
        if attendant := self._attendants.get(session):
            attendant.apply_settings()

    def triggers(self, session: "Session") -> list[trigger_pb2.Trigger]:
        with self._lock:
            attendant = self._attendants.get(session)
            return attendant.triggers() if attendant else self._last_triggers.get(session, [])

    def close(self) -> None:
        """Fire no more, but finish what the exit of a target has set off."""
        self._budget.close()
        self._library.retention.close()
        with self._lock:
            attendants = list(self._attendants.values())
        deadline = time.monotonic() + _CLOSE_PATIENCE_SECONDS
        for attendant in attendants:
            attendant.wind_up()
        for attendant in attendants:
            attendant.wait(deadline - time.monotonic())

    def _retire(self, session: "Session") -> None:
        with self._lock:
            self._last_triggers[session] = self._attendants.pop(session).triggers()
