"""Runs what sessions do unattended: triggers, automatic snapshots, retention and the CPU budget."""

from typing import TYPE_CHECKING

from ynp.v1 import trigger_pb2
from ynpd.sessions.library import Library
from ynpd.sessions.settings import HostSettings, SessionSettings
from ynpd.sessions.triggers.parsing import parse_triggers

if TYPE_CHECKING:
    from ynpd.sessions.session import Session


class Automation:
    def __init__(self, settings: HostSettings, library: Library) -> None:
        self._settings = settings
        self._library = library

    def start(self) -> None:
        if self._settings.state_dir:
            self._library.retention.start(self._settings.state_dir / "snapshots.ledger")

    def check(self, settings: SessionSettings) -> None:
        if settings.triggers:
            parse_triggers(settings.triggers.read(), settings.triggers.name)

    def adopt(self, session: "Session") -> None:
        pass

    def reconfigured(self, session: "Session") -> None:
        pass

    def triggers(self, session: "Session") -> list[trigger_pb2.Trigger]:
        return []

    def close(self) -> None:
        self._library.retention.close()
