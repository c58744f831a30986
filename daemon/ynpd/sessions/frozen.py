"""Turns the sampler's reports of threads that stand still into episodes."""

from ynp_attach.records import Batch
from ynp_attach.target import Target
from ynpd.sessions.episodes import EpisodeLog
from ynpd.sessions.settings import SessionSettings


class FrozenWatcher:
    def __init__(self, target: Target, settings: SessionSettings, log: EpisodeLog) -> None:
        self._target = target
        self._log = log

    def on_batch(self, batch: Batch) -> None:
        pass

    def close(self) -> None:
        pass
