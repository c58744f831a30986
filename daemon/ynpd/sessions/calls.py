"""Hands work to another thread, and gives up on it if that thread is stuck."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_LOOKS = 6  # at a thread's clock, within one patience
_MOST_PATIENCES = 10


def fulfil(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)


class InboxClosed(Exception):
    """The thread has ended, and did not do the work."""


class Overworked(TimeoutError):
    """The thread is not stuck, but has too much to do."""


class Inbox:
    """Work for one thread, which sleeps in `poll` on this and on whatever else it waits for."""

    def __init__(self) -> None:
        self._bell = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
        self._lock = threading.Lock()
        self._pending: dict[Future[Any], Callable[[], object]] = {}
        self._closed = False
        self._clock: int | None = None

    def adopt(self) -> None:
        """Name the calling thread as the one that answers."""
        self._clock = time.pthread_getcpuclockid(threading.get_ident())

    def outwait(self, done: Callable[[float], object], patience: float) -> None:
        """Wait with `done`. Raise TimeoutError once the thread has used no CPU for `patience`.

        A read that is stuck uses none, unlike a long job on a machine that is loaded.
        """
        began = moved = time.monotonic()
        used = self._cpu_ns()
        while not done(patience / _LOOKS):
            before, used, now = used, self._cpu_ns(), time.monotonic()
            if used != before:
                moved = now
            if now - moved >= patience:
                raise TimeoutError
            if now - began >= patience * _MOST_PATIENCES:
                raise Overworked

    def _cpu_ns(self) -> int:
        with suppress(OSError):  # it has ended
            return 0 if self._clock is None else time.clock_gettime_ns(self._clock)
        return 0

    def fileno(self) -> int:
        return self._bell

    def ring(self) -> None:
        with self._lock:
            if not self._closed:
                os.eventfd_write(self._bell, 1)

    def call(self, work: Callable[[], T], patience: float) -> T:
        """Return what the work returns. After TimeoutError, work that has not begun never will."""
        future: Future[T] = Future()
        with self._lock:
            if self._closed:
                raise InboxClosed
            self._pending[future] = work
        self.ring()
        try:
            self.outwait(lambda seconds: wait([future], seconds).done, patience)
            return future.result()
        finally:
            with self._lock:
                self._pending.pop(future, None)

    def silence(self) -> None:
        """Call this before looking at what the bell may have rung for, so that no ring is lost."""
        with self._lock:
            if not self._pending:
                with suppress(BlockingIOError):
                    os.eventfd_read(self._bell)

    def answer(self) -> None:
        """Do the oldest work, if there is any."""
        with self._lock:
            if not self._pending:
                return
            future = next(iter(self._pending))
            work = self._pending.pop(future)
        fulfil(future, work)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            os.close(self._bell)
            for future in self._pending:
                future.set_exception(InboxClosed())
