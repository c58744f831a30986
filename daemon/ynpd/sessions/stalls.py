"""Finds a target's event loops, and polls them for stalls."""

import logging
import threading
import time
from collections.abc import Collection
from contextlib import suppress

from ynp_attach.cpython.asyncio_registry import Registry
from ynp_attach.cpython.frames import ThreadStateRef, thread_states
from ynp_attach.errors import AttachError, BadMemory
from ynp_attach.process.maps import images
from ynp_attach.records import Batch, FrameKind
from ynp_attach.target import Target
from ynpd.sessions.episodes import EpisodeLog
from ynpd.sessions.loop_watch import LONGEST_POLL, LoopWatch
from ynpd.sessions.settings import SessionSettings

_log = logging.getLogger(__name__)

_SHORTEST_POLL = 0.005  # seconds
_QUIET_SECONDS = 1.0  # with no callback, before polls become rarer
_QUIET_FACTOR = 3  # a 500 ms stall then still measures 300 ms, which leaves room for late polls
_SEARCH_SECONDS = 2.0  # between searches for threads that have started a loop
_MAPS_SECONDS = 5.0
_STOP_SECONDS = 1.0


class StallWatcher:
    """It has no thread, and reads nothing, until the target shows signs of an event loop."""

    def __init__(self, target: Target, settings: SessionSettings, log: EpisodeLog) -> None:
        self._target = target
        self._stall_after = settings.stall_after
        self._log = log
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None
        self._nudged = threading.Event()  # to search at once, or to stop
        self._new_code = False
        self._maps_at = 0.0

    def on_batch(self, batch: Batch) -> None:
        """Learn of event loops from the functions that the recorder has met."""
        if self._thread:
            if batch.threads or batch.functions:
                self._nudged.set()
        elif not self._stopped.is_set() and self._shows_loop(batch):
            self._thread = threading.Thread(target=self._run, name="stalls", daemon=True)
            self._thread.start()

    def close(self) -> None:
        self._stopped.set()
        self._nudged.set()
        if self._thread:
            self._thread.join(_STOP_SECONDS)

    def _shows_loop(self, batch: Batch) -> bool:
        for function in batch.functions:
            if "/asyncio/" in function.file or "/uvloop/" in function.file:
                return True
            self._new_code |= function.kind is FrameKind.PYTHON
        if not self._new_code or time.monotonic() < self._maps_at:
            return False
        # A program that calls uvloop's `run_forever` itself has only its own frames.
        self._new_code, self._maps_at = False, time.monotonic() + _MAPS_SECONDS
        with suppress(AttachError):
            return any("/uvloop/" in image.path for image in images(self._target.process))
        return False

    def _run(self) -> None:
        registry = Registry(self._target)
        watches: dict[ThreadStateRef, LoopWatch] = {}
        period = min(max(self._stall_after / 4, _SHORTEST_POLL), LONGEST_POLL)
        search_at = 0.0
        try:
            while not self._stopped.is_set():
                if time.monotonic() >= search_at:
                    search_at = time.monotonic() + _SEARCH_SECONDS
                    with suppress(BadMemory):
                        self._search(registry, watches)
                for watch in watches.values():
                    with suppress(BadMemory):
                        watch.poll()
                if self._nudged.wait(_pause(period, watches.values())):
                    self._nudged.clear()
                    search_at = 0.0
        except AttachError as error:
            _log.info("Stalls are no longer watched for: %s", error.cause)
        except Exception:
            _log.exception("Watching for stalls failed")
        for watch in watches.values():
            watch.end()

    def _search(self, registry: Registry, watches: dict[ThreadStateRef, LoopWatch]) -> None:
        """A thread stays watched between its loops, since it may start the next at any moment."""
        target = self._target
        threads = thread_states(target.memory, target.runtime, target.process.pid)
        for gone in watches.keys() - set(threads):
            watches.pop(gone).end()
        for thread in threads:
            with suppress(BadMemory):
                if thread.tid and thread not in watches and registry.running_loop(thread):
                    watches[thread] = LoopWatch(
                        target, registry, thread, self._stall_after, self._log
                    )


def _pause(period: float, watches: Collection[LoopWatch]) -> float:
    if not watches:
        return _SEARCH_SECONDS
    quiet = time.monotonic() - max(watch.active_at for watch in watches) > _QUIET_SECONDS
    return period * _QUIET_FACTOR if quiet else period
