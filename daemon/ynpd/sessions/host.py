"""Everything that a daemon holds, apart from its listeners."""

from ynpd.sessions.automation import Automation
from ynpd.sessions.library import Library
from ynpd.sessions.registry import Registry
from ynpd.sessions.settings import HostSettings, SessionSettings
from ynpd.sessions.sources import Sources


class Host:
    def __init__(self, settings: HostSettings, defaults: SessionSettings) -> None:
        self.defaults = defaults
        self.library = Library(settings.dir, settings.keep_size, settings.keep_age)
        self.automation = Automation(settings, self.library)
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
        self.library.close()
        self.registry.close()
