"""Everything that a daemon holds, apart from its listeners."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ynpd.sessions.automation import Automation
from ynpd.sessions.heap.capturer import Capturer
from ynpd.sessions.heap.viewer import Viewer
from ynpd.sessions.library import Library
from ynpd.sessions.registry import Registry
from ynpd.sessions.settings import HostSettings, SessionSettings
from ynpd.sessions.sources import Sources

if TYPE_CHECKING:
    from ynpd.sessions.session import Session


class Host:
    def __init__(self, settings: HostSettings, defaults: SessionSettings) -> None:
        self.defaults = defaults
        self.library = Library(settings.dir, settings.keep_size, settings.keep_age)
        self.heap_viewer = Viewer()
        self.heap_capturer = Capturer(self.library, self._sessions, make_room=self.heap_viewer.rest)
        self.automation = Automation(settings, self.library, self.heap_capturer)
        self.registry = Registry(settings, defaults, self.library, self.automation)
        self.sources = Sources(self.registry, self.library)

    def start(self) -> None:
        self.library.prepare()
        self.automation.start()
        self.registry.start()

    def healthy(self) -> bool:
        return self.registry.healthy()

    def close(self) -> None:
        self.automation.close()
        self.heap_capturer.close()
        self.heap_viewer.close()
        self.library.close()
        self.registry.close()

    def _sessions(self) -> "Iterable[Session]":
        return self.registry.sessions()
