"""The frozen threads and stalls that a session has seen."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable

from ynp.v1.episode_pb2 import Episode
from ynpd.sessions.pauses import Pauses

MAX_BYTES = 2 << 20  # serialized

_OVERHEAD_BYTES = 200

Listener = Callable[[Episode], None]


def end_ns(episode: Episode) -> int:
    return episode.start.ToNanoseconds() + episode.duration_ns


class EpisodeLog:
    """Any thread may call any method. Past MAX_BYTES, those that ended longest ago go."""

    def __init__(self, keep_seconds: float = 3600.0) -> None:
        self.keep_seconds = keep_seconds
        self.pauses = Pauses()  # which watchers take for no episode
        self.begun: Counter[int] = Counter()  # by kind; it never falls
        self._lock = threading.Lock()
        # Serialized, since a parsed message takes several times as much. Oldest change first.
        self._ongoing: dict[Hashable, bytes] = {}
        self._ended: dict[Hashable, tuple[int, bytes]] = {}
        self._size_bytes = 0
        self._listeners: list[Listener] = []

    def put(self, key: Hashable, episode: Episode) -> None:
        """Add an episode, or replace the one with this key."""
        with self._lock:
            is_new = not self._remove(key)
            listeners = list(self._listeners) if is_new else []
            self.begun[episode.kind] += is_new
            self._add(key, episode)
            self._make_room(time.time_ns())
        for listener in listeners:
            listener(episode)

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Tell of each new episode once, on the thread that saw it. Return what undoes this."""

        def unsubscribe() -> None:
            with self._lock:
                self._listeners = [each for each in self._listeners if each is not listener]

        with self._lock:
            self._listeners.append(listener)
        return unsubscribe

    def load(self, episodes: Iterable[Episode]) -> None:
        """Take back what `episodes` gave. Nobody watches those any more."""
        with self._lock:
            for episode in sorted(episodes, key=end_ns):
                episode.ongoing = False
                self._add(object(), episode)

    def expire(self, now_ns: int) -> None:
        with self._lock:
            self._make_room(now_ns)

    def clear(self) -> None:
        with self._lock:
            self._ongoing.clear()
            self._ended.clear()
            self._size_bytes = 0

    @property
    def size_bytes(self) -> int:
        return self._size_bytes

    def episodes(self) -> tuple[Episode, ...]:
        """In order of their start."""
        with self._lock:
            packed = [*(data for _, data in self._ended.values()), *self._ongoing.values()]
        return tuple(sorted(map(Episode.FromString, packed), key=lambda e: e.start.ToNanoseconds()))

    def ongoing(self) -> list[Episode]:
        with self._lock:
            packed = list(self._ongoing.values())
        return list(map(Episode.FromString, packed))

    def _add(self, key: Hashable, episode: Episode) -> None:
        data = episode.SerializeToString()
        self._size_bytes += len(data) + _OVERHEAD_BYTES
        if episode.ongoing:
            self._ongoing[key] = data
        else:
            self._ended[key] = end_ns(episode), data

    def _remove(self, key: Hashable) -> bool:
        data = self._ended.pop(key)[1] if key in self._ended else self._ongoing.pop(key, None)
        if data is not None:
            self._size_bytes -= len(data) + _OVERHEAD_BYTES
        return data is not None

    def _make_room(self, now_ns: int) -> None:
        """Ongoing ones stay: each has a live thread, and would be announced again."""
        while self._ended:
            key, (ended_ns, _) = next(iter(self._ended.items()))
            if self._size_bytes <= MAX_BYTES and ended_ns >= now_ns - self.keep_seconds * 1e9:
                return
            self._remove(key)
