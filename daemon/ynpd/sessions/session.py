"""One attachment to one process.

Only the session's own threads touch the target. Callers hand them work and wait for a limited time,
so a read that is stuck holds up nobody else.
"""

import logging
import secrets
import select
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ynp.v1 import common_pb2, library_pb2, session_pb2
from ynp_attach.errors import AttachError, NoSuchProcess
from ynp_attach.target import Target
from ynpd.profile.model import Profile
from ynpd.sessions.calls import Inbox, InboxClosed
from ynpd.sessions.errors import Reason, Refusal, refusing_attach_errors
from ynpd.sessions.feed import Feed, Followers
from ynpd.sessions.library import Library
from ynpd.sessions.processes import describe
from ynpd.sessions.sampling import SamplingRecorder
from ynpd.sessions.settings import SessionSettings
from ynpd.sessions.text import valid_text

_log = logging.getLogger(__name__)

_EXEC_CHECK_PERIOD_MS = 1000  # a pidfd signals an exit, but not an exec
_EXEC_WAIT_SECONDS = 2.0  # for the new program to start Python
_PATIENCE_SECONDS = 3.0
_EXITED = "the process exited"


@dataclass(frozen=True, slots=True)
class Ending:
    time_ns: int
    reason: str


@dataclass(frozen=True, slots=True)
class SessionStatus:
    id: str
    process: common_pb2.Process
    settings: SessionSettings
    start_ns: int
    ending: Ending | None
    recordings: tuple[session_pb2.RecordingStatus, ...]


class Session:
    """Takes over the target, and closes it at the end. What was recorded outlives that."""

    def __init__(
        self,
        target: Target,
        settings: SessionSettings,
        library: Library,
        shared: bool,
        on_end: Callable[[], None],
    ) -> None:
        self.id = f"s{secrets.token_hex(4)}"
        self.pid = target.info.pid
        self.birth = target.info.birth
        self.shared = shared
        self.start_ns = time.time_ns()
        self.ending: Ending | None = None

        self._target = target
        self._found = describe(target)
        self._settings = settings
        self._library = library
        self._on_end = on_end
        self._inbox = Inbox()
        self._sampling = SamplingRecorder(target, self._inbox.ring)
        self._followers = Followers(self.status)
        self._end_reason = ""
        self._finished = threading.Event()
        self._finishing = threading.Lock()
        self._saving = threading.RLock()
        self._saved_span_ns: tuple[int, int] | None = None
        self._detach_snapshot: library_pb2.Snapshot | None = None
        threading.Thread(target=self._run, name=f"session {self.id}", daemon=True).start()

    def status(self) -> SessionStatus:
        ending = self.ending
        recordings = (self._sampling.status(ended=ending is not None),)
        process = self._process()
        return SessionStatus(self.id, process, self._settings, self.start_ns, ending, recordings)

    def watch(self) -> Feed[SessionStatus]:
        """The status now and after each change, until the session ends or the feed is closed."""
        return self._followers.add()

    def configure(self, options: Mapping[str, Any]) -> None:
        """Set fields of the settings, and start what they ask for."""

        def apply() -> None:
            settings = replace(self._settings, **options)
            self._sampling.share_cpu(settings.share_cpu)
            if options.get("sampling") and not self._sampling.running:
                self._sampling.start(replace(self._sampling.plan, duration_ns=None))
            self._settings = settings

        self._change(apply)

    def start_sampling(self, asked: session_pb2.SamplingSettings) -> None:
        self._change(lambda: self._sampling.start(self._sampling.plan.updated(asked)))

    def stop_sampling(self) -> None:
        self._change(self._sampling.stop, once_ended=lambda: None)

    def clear_sampling(self) -> None:
        self._change(self._sampling.clear, once_ended=self._sampling.buffer.clear)

    def profile(self) -> Profile:
        if self._sampling.running and not self.ending:
            with suppress(InboxClosed, TimeoutError):  # then the range that it covers ends earlier
                self._inbox.call(self._sampling.flush, _PATIENCE_SECONDS)
        samples = self._sampling.buffer.samples()
        return Profile((self._process(),), {common_pb2.RECORDING_SAMPLING: samples})

    def held_bytes(self) -> int:
        return self._sampling.buffer.summary().size_bytes

    def capture(self) -> library_pb2.Snapshot:
        if not self._sampling.running and not self._held_span_ns():
            raise Refusal(
                Reason.WRONG_STATE,
                f"Session {self.id} holds nothing to capture.",
                f"Record something first: `ynp start {self.id} sampling`.",
            )
        with self._saving:
            span_ns = self._held_span_ns()
            snapshot = self._library.save(self.profile(), self._settings.snapshot_name_format)
            if not self._sampling.running:
                self._saved_span_ns = span_ns
            return snapshot

    def save_unsaved(self) -> library_pb2.Snapshot | None:
        with self._saving:
            unsaved = self._held_span_ns() not in (None, self._saved_span_ns)
            return self.capture() if unsaved else None

    def detach(self) -> library_pb2.Snapshot | None:
        """Save, then end, so that a failure to save keeps the session. A repeat saves nothing."""
        with self._saving:
            with suppress(Refusal):  # a stuck target must not keep its session
                self.stop_sampling()
            if not self._detach_snapshot and self._held_span_ns():
                self._detach_snapshot = self.capture()
            self.end("detached")
            self.wait_ended()
            return self._detach_snapshot

    def end(self, reason: str) -> None:
        self._end_reason = self._end_reason or reason
        self._inbox.ring()

    def wait_ended(self, timeout: float | None = None) -> None:
        """Wait for the thread after `end`. If it is stuck, the session ends without it."""
        if not self._finished.wait(_PATIENCE_SECONDS if timeout is None else timeout):
            self._finish()
            threading.Thread(target=self._sampling.interrupt, daemon=True).start()

    def _process(self) -> common_pb2.Process:
        process = common_pb2.Process()
        process.CopyFrom(self._found)
        process.app_name = valid_text(self._settings.app_name).replace(
            "{default}", process.app_name
        )
        return process

    def _held_span_ns(self) -> tuple[int, int] | None:
        return self._sampling.buffer.summary().span_ns

    def _change(
        self, change: Callable[[], None], once_ended: Callable[[], None] | None = None
    ) -> None:
        def work() -> None:
            self._follow_target()
            if self._end_reason:
                raise InboxClosed
            try:
                with refusing_attach_errors():
                    change()
            finally:
                self._followers.publish()

        try:
            if self.ending:
                raise InboxClosed
            self._inbox.call(work, _PATIENCE_SECONDS)
        except TimeoutError:
            raise Refusal(
                Reason.WRONG_STATE,
                f"A read of process {self.pid} has been stuck for {_PATIENCE_SECONDS:g} s or more.",
                f"See later what `ynp status {self.id}` says. Capture and detach still work.",
            ) from None
        except InboxClosed:
            self.wait_ended()
            if not once_ended:
                cause = f"Session {self.id} has ended: {self._end_reason}."
                raise Refusal(Reason.WRONG_STATE, cause, "Attach again.") from None
            once_ended()

    def _run(self) -> None:
        try:
            try:
                self._serve()
            finally:
                self._sampling.stop()
        except Exception as error:
            _log.exception("Session %s failed", self.id)
            self.end(f"the daemon failed: {error!r}")
        self._inbox.close()
        self._target.close()
        self._finish()
        self._on_end()

    def _serve(self) -> None:
        poll = select.poll()
        poll.register(self._inbox, select.POLLIN)
        poll.register(self._target.process.pidfd, select.POLLIN)
        while not self._end_reason:
            was_running = self._sampling.running
            # A sampler at work reports an exec itself, by ending.
            ready = dict(poll.poll(None if self._sampling.at_work else _EXEC_CHECK_PERIOD_MS))
            self._inbox.silence()
            self._sampling.tend()
            if not self._sampling.at_work or self._target.process.pidfd in ready:
                self._follow_target()
            if self._sampling.running != was_running and not self._end_reason:
                self._followers.publish()
            self._inbox.answer()

    def _follow_target(self) -> None:
        """Go on sampling the target, in its new program if it called exec, or end the session."""
        if not self._target.process.alive():
            self.end(_EXITED)
        elif self._target.current():
            self._sampling.resume()
        else:
            self._sampling.retire()
            try:
                self._target.refresh(_EXEC_WAIT_SECONDS)
            except NoSuchProcess:
                self.end(_EXITED)
            except AttachError as error:
                self.end(f"the process called exec: {error.cause.rstrip('.')}")
            else:
                self._found = describe(self._target)
                self._sampling.resume()
                self._followers.publish()

    def _finish(self) -> None:
        with self._finishing:
            if not self.ending:
                self.ending = Ending(time.time_ns(), valid_text(self._end_reason))
                self._followers.close()
                self._finished.set()
