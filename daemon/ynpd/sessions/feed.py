"""Tells followers of each change, without ever waiting for one of them."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar
from weakref import WeakSet

T = TypeVar("T")

_BACKLOG = 64


class Feed(Generic[T]):
    """One follower's queue. If it falls far behind, it loses the oldest changes."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._items: deque[T] = deque(maxlen=_BACKLOG)
        self._closed = False

    def put(self, item: T) -> None:
        with self._changed:
            self._items.append(item)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[T]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._closed)
                if not self._items:
                    return
                item = self._items.popleft()
            yield item


class Followers(Generic[T]):
    """Those who follow one state. Each gets it as it is at first, and as it is at the end."""

    def __init__(self, state: Callable[[], T]) -> None:
        self._state = state
        self._lock = threading.Lock()
        self._feeds: WeakSet[Feed[T]] = WeakSet()
        self._closed = False

    def add(self) -> Feed[T]:
        feed: Feed[T] = Feed()
        with self._lock:
            feed.put(self._state())
            if self._closed:
                feed.close()
            else:
                self._feeds.add(feed)
        return feed

    def publish(self) -> None:
        with self._lock:
            for feed in self._feeds:
                feed.put(self._state())

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for feed in self._feeds:
                feed.put(self._state())
                feed.close()
            self._feeds.clear()
