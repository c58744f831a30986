"""Has a child answer the views of heaps, and keeps it a while, since one is seldom the last."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from google.protobuf.message import Message

from ynpd.sessions.errors import Reason
from ynpd.sessions.heap.child import Child, Declined, called_off, turn

Reply = TypeVar("Reply", bound=Message)

_KEEP_SECONDS = 60
# The page cancels a call at each click, and should not have to wait for the file to load again.
_GRACE_SECONDS = 2.0


class Viewer:
    """It answers one call at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._child: Child | None = None
        self._timer: threading.Timer | None = None
        self._closed = False

    def view(
        self, files: Sequence[Path], request: Message, reply: Reply, cancelled: threading.Event
    ) -> Reply:
        """Fill `reply` with the view that the request asks of the heaps in these files."""
        wanted_at = time.monotonic()

        def check(grace: float = 0.0) -> None:
            nonlocal wanted_at
            if self._closed:
                raise called_off("The daemon is stopping.")
            if not cancelled.is_set():
                wanted_at = time.monotonic()
            elif time.monotonic() - wanted_at >= grace:
                raise called_off("The call was cancelled.")

        with turn(self._lock, check):
            child = self._living_child()
            child.send(
                {
                    "files": list(map(str, files)),
                    "type": request.DESCRIPTOR.name,
                    "request": request.SerializeToString().hex(),
                }
            )
            try:
                child.await_start(lambda: check(_GRACE_SECONDS))
                reply.ParseFromString(child.receive(lambda: check(_GRACE_SECONDS)))
            except BaseException as error:
                if not isinstance(error, Declined) or error.reason is Reason.LIMIT_EXCEEDED:
                    self._dismiss()
                raise
            finally:
                self._rest_later()
        return reply

    def rest(self) -> None:
        """Give its memory back, unless it is at work."""
        if self._lock.acquire(blocking=False):
            try:
                self._dismiss()
            finally:
                self._lock.release()

    def close(self) -> None:
        self._closed = True
        with self._lock:
            self._dismiss()

    def _living_child(self) -> Child:
        if self._child and not self._child.alive:
            self._dismiss()
        self._child = self._child or Child("ynpd.sessions.heap.view_job", "The heap's analysis")
        return self._child

    def _rest_later(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(_KEEP_SECONDS, self.rest)
        self._timer.daemon = True
        self._timer.start()

    def _dismiss(self) -> None:
        if self._child:
            self._child.close()
            self._child = None
