"""Saves sessions with the heaps of their processes, one at a time."""

import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import asdict
from typing import IO, TYPE_CHECKING

from ynp.v1 import library_pb2
from ynp.v1.heap_pb2 import HeapSummary
from ynpd.sessions import saving
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.heap.child import Check, Child, called_off, turn
from ynpd.sessions.heap.protocol import Order
from ynpd.sessions.library import Library

if TYPE_CHECKING:
    from ynpd.sessions.session import Session

_CLOSE_PATIENCE_SECONDS = 2.0


class Capturer:
    def __init__(
        self,
        library: Library,
        sessions: Callable[[], Iterable["Session"]],
        make_room: Callable[[], None],
    ) -> None:
        self._library = library
        self._sessions = sessions
        self._make_room = make_room
        self._lock = threading.Lock()
        self._closed = False

    def capture_on_request(
        self, session: "Session", dict_keys: bool, cancelled: threading.Event
    ) -> library_pb2.Snapshot:
        """Log a failure, which may have cost a pause. Triggers log their own."""
        try:
            return self.capture(session, dict_keys, cancelled)
        except Refusal as refusal:
            session.log.error(refusal.cause)
            raise

    def capture(
        self, session: "Session", dict_keys: bool = False, cancelled: threading.Event | None = None
    ) -> library_pb2.Snapshot:
        def check_wanted() -> None:
            if self._closed:
                raise called_off("The daemon is stopping.")
            if cancelled and cancelled.is_set():
                raise called_off("The memory snapshot was cancelled.")

        def check_all() -> None:
            check_wanted()
            _check_attached(session)

        def write_heap(file: IO[bytes]) -> HeapSummary:
            return _write_heap(session, dict_keys, file, check_wanted, self._pausing(session))

        with turn(self._lock, check_all):
            self._check_not_blocking(session)
            self._make_room()
            return saving.save(session.members(), self._library, write_heap)

    def close(self) -> None:
        """Wait for a capture to notice, so that it leaves no part of a file."""
        self._closed = True
        if self._lock.acquire(timeout=_CLOSE_PATIENCE_SECONDS):
            self._lock.release()

    def _on_process_of(self, session: "Session") -> set["Session"]:
        process = session.pid, session.birth
        return {session, *(each for each in self._sessions() if (each.pid, each.birth) == process)}

    @contextmanager
    def _pausing(self, session: "Session") -> Iterator[None]:
        """Every session on the process sees it stand still, not only the one that asked."""
        with ExitStack() as stack:
            for each in self._on_process_of(session):
                stack.enter_context(each.episodes.pauses.pausing())
            yield

    def _check_not_blocking(self, session: "Session") -> None:
        """A thread has one tracer at a time, so our pause would end that recording."""
        for each in self._on_process_of(session):
            if each.sampling_rate() and each.sampling_state.plan.blocking:
                raise Refusal(
                    Reason.WRONG_STATE,
                    f"Session {each.id} stops the threads of process {each.pid} for --blocking.",
                    f"Run `ynp stop {each.id} sampling`, or sample without it, and capture again.",
                )


def _write_heap(
    session: "Session",
    dict_keys: bool,
    file: IO[bytes],
    check: Check,
    pausing: AbstractContextManager[None],
) -> HeapSummary:
    """Once it has been copied, the process may exit and the session end: the snapshot is made."""

    def check_before_release() -> None:
        check()
        if (ending := session.ending) and not ending.target_exited:
            _check_attached(session)

    process, max_pause = session.process, session.settings.max_pause
    order = Order(
        session.pid, session.birth, max_pause, tempfile.gettempdir(), dict_keys, file.fileno()
    )
    child = Child("ynpd.sessions.heap.capture_job", "The memory snapshot", [order.file])
    with closing(child):
        child.await_start(check_before_release)
        with pausing:
            child.send(asdict(order))
            child.receive(check_before_release)
        summary = HeapSummary.FromString(child.receive(check))
    summary.process.CopyFrom(process)
    session.log.info(
        f"Stopped the process for {summary.pause_ns / 1e6:,.0f} ms to copy its memory,"
        f" which held {summary.objects:,} objects."
    )
    return summary


def _check_attached(session: "Session") -> None:
    if ending := session.ending:
        raise Refusal(
            Reason.WRONG_STATE,
            f"Session {session.id} has ended: {ending.reason}.",
            "A memory snapshot needs a process that is attached.",
        )
    if not session.process.python_version:
        raise Refusal(
            Reason.NOT_PYTHON,
            f"Process {session.pid} is not Python, and a memory snapshot is of one process.",
            "Name the session of one of its children. `ynp sessions` lists them.",
        )
