"""Samples the suspended asyncio tasks of a target into a buffer."""

import logging
import random
import threading
import time
from collections import Counter
from contextlib import suppress

from ynp_attach.cpython.asyncio_registry import TooManyTasks
from ynp_attach.errors import AttachError, BadMemory
from ynp_attach.target import Target
from ynp_attach.tasks import TaskReader
from ynpd.profile.buffer import SampleBuffer
from ynpd.sessions.intake import feed
from ynpd.sessions.task_books import TaskBooks

_log = logging.getLogger(__name__)

COST_SHARE = 0.1  # of a core, at most

_MAX_STACKS = 100_000
_FEED_SECONDS = 0.2
_FLUSH_SECONDS = 30
_STOP_SECONDS = 1.0


class TaskRun:
    """Raises UnsupportedPython if the target's tasks cannot be read.

    A task that is executing is left out: the thread sampler has it.
    """

    def __init__(self, target: Target, rate_hz: float, buffer: SampleBuffer) -> None:
        self._target = target
        self._reader = TaskReader(target)
        self._period = 1 / rate_hz
        self._buffer = buffer
        self._books = TaskBooks(target)
        self._lock = threading.RLock()  # guards the books, and their order in the buffer
        self._stopped = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="tasks", daemon=True)
        self._thread.start()

    def flush(self) -> None:
        """Bring the buffer up to date."""
        with self._lock:
            if not self._closed:
                feed(self._buffer, self._books.batch(flush=True))

    def close(self) -> None:
        """Stop, and take the rest. A tick that is stuck in a read is given up."""
        self._stopped.set()
        self._thread.join(_STOP_SECONDS)
        with self._lock:
            self.flush()
            self._closed = True

    def _run(self) -> None:
        try:
            with suppress(AttachError):  # the target has exited
                self._sample()
        except Exception:
            _log.exception("Sampling tasks failed")

    def _sample(self) -> None:
        weighed = fed = flushed = due = rested = time.monotonic()
        spent = time.thread_time()
        while True:
            due += self._period * random.uniform(0.5, 1.5)
            now = time.monotonic()
            lost = Counter(late=0, cost=0)
            if (behind := max(now, rested) - due) > 0:
                lost["cost" if rested > now else "late"] = dropped = int(behind / self._period)
                due += dropped * self._period
            # Being stopped ends the wait with one more tick, which stands for the time since.
            last = self._stopped.wait(max(due, rested) - now)
            now, time_ns, census = time.monotonic(), time.time_ns(), None
            try:
                census = self._reader.census()
            except BadMemory as error:
                lost["too_many_tasks" if isinstance(error, TooManyTasks) else "task_list"] = 1
            with self._lock:
                if self._closed:
                    return
                self._books.lost_ticks.update(lost)
                if census:
                    self._books.add(census, time_ns, round((now - weighed) * 1e9))
                    weighed = now
                full = len(self._books.stacks) > _MAX_STACKS
                if full or now - fed >= _FEED_SECONDS:
                    flush = full or now - flushed >= _FLUSH_SECONDS
                    feed(self._buffer, self._books.batch(flush))
                    fed, flushed = now, now if flush else flushed
                if full:
                    self._books = TaskBooks(self._target)
            if last or not (census or self._target.current()):
                return
            before, spent = spent, time.thread_time()
            rested = now + (spent - before) / COST_SHARE
