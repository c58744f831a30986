"""What the buffers of the agent's recordings have in common."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping

from ynp.v1.common_pb2 import SamplingHealth
from ynpd.profile.buffer import Summary
from ynpd.profile.model import Samples


class AgentBuffer(ABC):
    """One recording, across its starts and stops. Any thread may call any public method."""

    def __init__(self, limit_bytes: int, grew: Callable[[int], None]) -> None:
        self.used = False  # it has been started, so that holding nothing is a finding
        self._limit_bytes = limit_bytes
        self._grew = grew
        self._lock = threading.Lock()
        self._lost: Counter[str] = Counter()
        self._held_bytes = 0

    def count_lost(self, lost: Mapping[str, int]) -> None:
        with self._lock:
            self._lost.update(lost)

    def summary(self) -> Summary:
        """The span runs from the start of what is held to its end."""
        with self._lock:
            return Summary(self._span_ns(), self._count(), self._health(), self._size_bytes())

    @property
    def size_bytes(self) -> int:
        with self._lock:
            return self._size_bytes()

    @property
    def empty(self) -> bool:
        return not self._held_bytes

    @abstractmethod
    def samples(self) -> Samples: ...

    @abstractmethod
    def load(self, samples: Samples) -> None:
        """Take back what `samples` gave, before any recording begins."""

    @abstractmethod
    def clear(self) -> None:
        """Forget the data and the losses. A running recording goes on."""

    @abstractmethod
    def shed(self) -> bool:
        """Free some memory. False if that is not possible."""

    @abstractmethod
    def _span_ns(self) -> tuple[int, int] | None: ...

    @abstractmethod
    def _count(self) -> int: ...

    def _size_bytes(self) -> int:
        return self._held_bytes

    def _health(self) -> SamplingHealth:
        return SamplingHealth(lost_ticks=+self._lost)
