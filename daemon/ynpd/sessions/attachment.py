"""The thread that holds a session's process, through its execs and until its exit.

Only this thread and its samplers touch the target. Callers hand it work and wait for a limited
time, so a read that is stuck holds up nobody else.
"""

import logging
import select
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Protocol

from ynp_attach.errors import AccessDenied, AttachError, NoSuchProcess
from ynp_attach.process import info
from ynp_attach.target import Target
from ynpd.profile.model import RECORDER, Recording
from ynpd.sessions.agent.recorder import AgentRecorder
from ynpd.sessions.calls import Inbox, InboxClosed, Overworked
from ynpd.sessions.errors import Reason, Refusal, refusing_attach_errors
from ynpd.sessions.flight_recorder import FlightRecorder
from ynpd.sessions.holdings import OF_THE_AGENT, PROFILED, Holdings
from ynpd.sessions.processes import describe, describe_info
from ynpd.sessions.sampling import SamplingRecorder
from ynpd.sessions.session_record import Ending, SessionRecord
from ynpd.sessions.surroundings import Surroundings
from ynpd.sessions.text import valid_text

_log = logging.getLogger(__name__)

PATIENCE_SECONDS = 3.0

_EXITED = "the process exited"
_CHECK_PERIOD_MS = 1000  # a pidfd signals an exit, but not an exec
_EXEC_WAIT_SECONDS = 2.0  # for the new program to start Python


class Owner(Protocol):
    """The session, as its thread sees it."""

    def follows_children(self) -> bool:
        """If so, the process need not be Python."""

    def outlives_process(self) -> bool: ...

    def on_command(self) -> None:
        """Its status may have changed."""

    def on_change(self) -> None:
        """Its recording has stopped by itself."""

    def on_exec(self) -> None: ...

    def before_end(self, reason: str) -> None: ...

    def after_end(self, ending: Ending) -> None: ...


class Attachment:
    """Takes over the target, resolved or not, and closes it at the end. None has exited."""

    def __init__(
        self,
        record: SessionRecord,
        target: Target | None,
        holdings: Holdings,
        around: Surroundings,
        owner: Owner,
    ) -> None:
        self.process = record.process
        self.ending = record.ending
        self._origin = record.origin
        self._target = target
        self._owner = owner
        self._inbox = Inbox()
        self.sampling = SamplingRecorder(record.sampling, holdings, self._inbox.ring)
        self.recorder = FlightRecorder(
            record.telemetry, record.settings, around.settings.max_rate, holdings, self._inbox.ring
        )
        self.agent = AgentRecorder(
            record, holdings, around.claims, lambda: self.sampling.state.running, self._inbox.ring
        )
        self._end_reason = record.ending.reason if record.ending else ""
        self._exit_reason = _EXITED
        self._ended_by_exit = False
        self._may_be_python = True
        self._poll = select.poll()
        self._finished = threading.Event()
        self._finishing = threading.Lock()

    def start(self) -> None:
        if self.ending:
            self._inbox.close()
            self._finished.set()
        else:
            name = f"session {self._origin.id}"
            threading.Thread(target=self._run, name=name, daemon=True).start()

    def wake(self) -> None:
        self._inbox.ring()

    def look_again(self) -> None:
        """Have a wrapper checked, which may have become Python."""
        self._may_be_python = True
        self.wake()

    def flush(self, wanted: Collection[Recording]) -> None:
        """If this fails, the range that a profile covers ends earlier."""

        def work() -> None:
            if any(recording in wanted for recording in PROFILED):
                self.sampling.flush()
            if any(recording in wanted for recording in OF_THE_AGENT):
                self.agent.flush()
            self.recorder.drain(flush=RECORDER in wanted)

        recording = self.sampling.state.running or self.recorder.running or self.agent.at_work
        if recording and not self.ending:
            with suppress(InboxClosed, TimeoutError):
                self._inbox.call(work, PATIENCE_SECONDS)

    def change(
        self, change: Callable[[], None], once_ended: Callable[[], None] | None = None
    ) -> None:
        """Have the thread make a change. Without `once_ended`, an ended session refuses."""

        def work() -> None:
            self._follow()
            if self._end_reason:
                raise InboxClosed
            try:
                with refusing_attach_errors():
                    change()
            finally:
                self.agent.tend()
                self._owner.on_command()

        origin = self._origin
        try:
            if self.ending:
                raise InboxClosed
            self._inbox.call(work, PATIENCE_SECONDS)
        except TimeoutError as late:
            pid = origin.pid
            cause = f"A read of process {pid} has been stuck for over {PATIENCE_SECONDS:g} s."
            if isinstance(late, Overworked):
                cause = f"The daemon cannot keep up with process {pid}."
            raise Refusal(
                Reason.WRONG_STATE,
                cause,
                f"See later what `ynp status {origin.id}` says. Capture and detach still work.",
            ) from None
        except InboxClosed:
            self.wait_ended()
            if not once_ended:
                cause = f"Session {origin.id} has ended: {self._end_reason}."
                raise Refusal(Reason.WRONG_STATE, cause, "Attach again.") from None
            once_ended()

    def end(self, reason: str) -> None:
        self._end_reason = self._end_reason or reason
        self.wake()

    def wait_ended(self, timeout: float | None = None) -> None:
        """Wait for the thread after `end`. If it is stuck, the session ends without it."""
        if timeout is None:
            with suppress(TimeoutError):
                self._inbox.outwait(self._finished.wait, PATIENCE_SECONDS)
        if not self._finished.wait(timeout or 0):
            self._finish()
            threading.Thread(target=self._abandon, daemon=True).start()

    @property
    def _at_work(self) -> bool:
        return self.sampling.at_work or self.recorder.at_work

    def _interrupt(self) -> None:
        self.sampling.interrupt()
        self.recorder.interrupt()

    def _abandon(self) -> None:
        self.agent.interrupt()
        self._interrupt()

    def _use(self, target: Target | None) -> None:
        if not target:
            self._interrupt()  # so that they end together
        try:
            self.sampling.use(target)
        finally:
            self.agent.use(target)
            self.recorder.use(target)

    def _run(self) -> None:
        self._inbox.adopt()
        try:
            try:
                self._serve()
            finally:
                self._use(None)
        except Exception as error:
            _log.exception("Session %s failed", self._origin.id)
            self.end(f"the daemon failed: {error!r}")
        self._inbox.close()
        self._let_go()
        self._owner.before_end(self._end_reason)
        self._finish()

    def _serve(self) -> None:
        self._poll.register(self._inbox, select.POLLIN)
        if self._target:
            self._poll.register(self._target.process.pidfd, select.POLLIN)
        while not self._end_reason:
            before, progress = self._condition(), self.agent.progress
            self._inbox.silence()
            retired = self.sampling.tend() | self.recorder.tend()
            # A sampler at work reports an exec itself, by ending.
            if retired or not (self._at_work and self._target and self._target.process.alive()):
                self._follow()
            if not self._end_reason:
                self.agent.tend()
            if self._condition() != before and not self._end_reason:
                self._owner.on_change()
            elif self.agent.progress != progress and not self._end_reason:
                self._owner.on_command()
            self._inbox.answer()
            if not self._end_reason:
                self._poll.poll(self._timeout_ms())

    def _condition(self) -> tuple[object, ...]:
        """What may change by itself, and is stored."""
        return self.sampling.state, self.recorder.failure, self.agent.wishes

    def _timeout_ms(self) -> float | None:
        limits = [] if (period := self.agent.period) is None else [period * 1e3]
        if not self._at_work:
            left_ns = self.sampling.state.left_ns() if self.sampling.state.running else None
            limits += [_CHECK_PERIOD_MS] if left_ns is None else [_CHECK_PERIOD_MS, left_ns / 1e6]
        return max(min(limits), 0) if limits else None

    def _follow(self) -> None:
        """Go on sampling the target, in its new program if it called exec, or end the session."""
        target = self._target
        if target and target.process.alive() and target.current():
            self._may_be_python = True
            self._use(target)
            return
        self._use(None)
        if target and not target.process.alive():
            self._poll.unregister(target.process.pidfd)
            self._let_go()
        if not self._target:
            if not self._owner.outlives_process():
                self._ended_by_exit = not self._end_reason
                self.end(self._exit_reason)
        elif self._may_be_python or not self._owner.follows_children():
            self._may_be_python = False
            self._resolve(self._target)

    def _resolve(self, target: Target) -> None:
        wrapper = self._owner.follows_children()
        try:
            is_python = target.settle(0)
            process = (
                describe(target) if is_python else describe_info(info.describe(target.process))
            )
            if not is_python and not wrapper:
                self._exit_reason = (
                    f"the process called exec, and {process.app_name!r} is not Python"
                )
                # A family's search goes on watching its members, so those need not wait here.
                if self._origin.parent_id or not target.settle(_EXEC_WAIT_SECONDS):
                    self.end(self._exit_reason)
                    return
                is_python, process, self._exit_reason = True, describe(target), _EXITED
        except NoSuchProcess:
            self._may_be_python = True  # its pidfd is about to say so
            return
        except AttachError as error:
            if not wrapper:
                what = "can no longer be read" if isinstance(error, AccessDenied) else "called exec"
                self.end(f"the process {what}: {error.cause.rstrip('.')}")
            return
        self._may_be_python = self._may_be_python or is_python
        self._use(target if is_python else None)
        process.start_time.CopyFrom(self.process.start_time)  # which moves with the wall clock
        # What was recorded stays under the name of the Python that it came from.
        if process != self.process and (is_python or not self.process.python_version):
            self.process = process
            self._owner.on_exec()

    def _let_go(self) -> None:
        target, self._target = self._target, None
        if target:
            target.close()

    def _finish(self) -> None:
        with self._finishing:
            if not self.ending:
                self.agent.conclude()
                reason = valid_text(self._end_reason)
                self.ending = Ending(time.time_ns(), reason, self._ended_by_exit)
                self._owner.after_end(self.ending)
                self._finished.set()
