"""When the daemon itself has stopped a process, which is no hang of the program's."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

_KEPT = 64


class Pauses:
    """One thread pauses at a time, and any may ask. A pause includes the work just around it."""

    def __init__(self) -> None:
        self.over_at = -math.inf  # of the latest, by the monotonic clock; infinite while it lasts
        self._spans_ns: deque[tuple[int, int]] = deque(maxlen=_KEPT)

    @property
    def ongoing(self) -> bool:
        return self.over_at == math.inf

    @contextmanager
    def pausing(self) -> Iterator[None]:
        self.over_at, start_ns = math.inf, time.time_ns()
        try:
            yield
        finally:
            self._spans_ns.append((start_ns, time.time_ns()))
            self.over_at = time.monotonic()

    def total_ns(self, since_ns: int) -> int:
        """How much of the time since then was in pauses that are over."""
        return sum(max(end - max(start, since_ns), 0) for start, end in tuple(self._spans_ns))
