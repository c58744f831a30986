"""Notes each time that one callback holds an event loop for too long."""

from ynp_attach.records import Batch
from ynp_attach.target import Target
from ynpd.sessions.settings import SessionSettings


class StallWatcher:
    def __init__(self, target: Target, settings: SessionSettings, log: object) -> None:
        pass

    def on_batch(self, batch: Batch) -> None:
        """Learn of event loops from the functions that the recorder has met."""

    def close(self) -> None:
        """Stop watching."""
