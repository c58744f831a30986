"""Loads the agent into a running process. docs/reference/agent.md tells how."""

import contextlib
import fcntl
import math
import os
import pickle
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from ynp_attach.agent.link import Link, sources
from ynp_attach.agent.loading import library, refusals, seccomp
from ynp_attach.agent.loading.errand import Errand, Outcome, Wake
from ynp_attach.agent.loading.handover import LOADED, Handover, find_handover
from ynp_attach.agent.loading.queue import Queue
from ynp_attach.agent.loading.stub import make_stub
from ynp_attach.agent.loading.waiting import (
    is_lone,
    is_suspended,
    main_call,
    plan_wake,
    why_waiting,
)
from ynp_attach.cpython.runtime import interpreters
from ynp_attach.errors import AttachError, BadMemory, NotRunning, UnsupportedPython
from ynp_attach.process.access import denial
from ynp_attach.process.memory import read_int
from ynp_attach.process.procfs import namespace_ids
from ynp_attach.target import Target

HELPER = (sys.executable, "-P", "-m", "ynp_attach.agent.loading.helper")

_FIRST_RETRY_SECONDS = 0.25  # each pause is twice the last, since an attempt stops the target
_GREETING_SECONDS = 5  # about as long as the bootstrap's thread waits for us
_LATE_SECONDS = 0.5  # if it holds the application, it waits only twice this
_TRIES, _HOLDS = 5, 3  # only the first few hold it
_HOLD = 1 << 31
_HELPER_SECONDS = 10
_DENIALS = 3
_DELAYS = {
    Outcome.BUSY: "the interpreter's queue of pending calls is in use",
    Outcome.UNSTOPPABLE: "a thread does not stop, as in uninterruptible sleep",
    Outcome.DENIED: "another tracer holds a thread, or we may not stop it",
}


class Loading:
    """One attempt, which moves on only in `poll`: call that often, as the target may wait.

    Whatever must be refused raises AttachError here, before the process is touched.
    """

    def __init__(
        self, target: Target, patience_seconds: float, trust_seccomp: bool = False
    ) -> None:
        self.reason = "the request is being queued"  # why it is still pending
        self._target, self._pid = target, target.process.pid
        self._patience = patience_seconds
        self._deadline = time.monotonic() + patience_seconds
        self._library = library.read_library(library.PATH)
        sources()  # now, while nothing waits for us
        self._polled, self._late = time.monotonic(), False
        self._result: Link | AttachError | None = None
        self._lock = threading.Lock()
        self._check_running()
        runtime = target.runtime
        try:
            interpreter = interpreters(target.memory, runtime)[-1]
            self._queue = Queue(target.memory, runtime.layout, runtime.address, interpreter)
            self._queue.validate()
            refusals.check_loadable(target, interpreter)
            refusals.has_filters_to_read(self._pid, trust_seccomp)
            self._stub = make_stub(target, self._library.bootstrap)
        except (BadMemory, IndexError):
            self._check_running()
            raise self._misfit() from None
        self._errand = Errand(
            pid=self._pid,
            placement=target.process.stat().placement,
            memory_fd=target.memory.fd,
            layout=runtime.layout,
            runtime=runtime.address,
            interpreter=interpreter,
            ticket=0,
            stub=None,
            trust_seccomp=trust_seccomp,
        )
        self._steps = self._load()
        self.poll()

    def poll(self) -> Link | None:
        """Return the link once the library is loaded. From then on it is the caller's to close."""
        with self._lock:
            if not self._result:
                try:
                    self._advance()
                except AttachError as error:
                    self._end(error)
            if isinstance(self._result, AttachError):
                raise self._result
            return self._result

    def cancel(self) -> None:
        """Call this before closing the target. It does nothing once `poll` has had its result."""
        with self._lock:
            if not self._result:
                self._end(AttachError(f"Loading the agent into process {self._pid} was cancelled."))

    def _end(self, error: AttachError) -> None:
        self._result = error
        self._steps.close()

    def _advance(self) -> None:
        self._check_running()
        self._note_delay()
        try:
            self.reason = next(self._steps)
        except StopIteration as finished:
            self._result = finished.value
        except (BadMemory, OSError) as error:
            self._check_running()
            raise AttachError(
                f"Cannot load the agent into process {self._pid}: {error}.", "Try again."
            ) from error
        if not self._result and time.monotonic() > self._deadline:
            raise AttachError(
                f"The agent did not load into process {self._pid} "
                f"within {self._patience:g} s: {self.reason}.",
                "Try again while it is at work, or start it with `ynp record -- COMMAND`.",
            )

    def _note_delay(self) -> None:
        before, self._polled = self._polled, time.monotonic()
        self._late |= self._polled - before > _LATE_SECONDS

    def _load(self) -> Generator[str, None, Link]:
        """Yields the reason whenever it has to wait. Closing it undoes what has been begun."""
        with contextlib.ExitStack() as stack:
            with self._target.process.folder() as folder:
                turn = stack.enter_context((folder / "mem").open("rb", buffering=0))
            # The lock is only for other loaders, of any daemon: two would load two copies.
            while not _try_lock(turn.fileno()):
                yield "another session is loading the agent"
            stack.callback(self._withdraw, turn.fileno())
            for tries in range(_TRIES):  # its thread may give up before we come
                while (hold := tries < _HOLDS and is_lone(self._pid)) is None:
                    yield "a thread of the process is starting"
                self._errand = replace(self._errand, ticket=self._ticket(hold))
                yield from self._have_called()
                if handover := (yield from self._meet()):
                    with contextlib.closing(handover):
                        if link := (yield from self._hand_over(handover)):
                            return link
        raise AttachError(
            f"Process {self._pid} gave up waiting for the agent's library {_TRIES} times.",
            "Try again when the machine is less busy.",
        )

    def _hand_over(self, handover: Handover) -> Generator[str, None, Link | None]:
        link = Link(self._target, handover.agent_fd)
        with contextlib.ExitStack() as unless_loaded:
            unless_loaded.callback(link.close)
            handover.send(self._target, self._library)
            while not handover.answer() and self._still_waits(handover):
                yield "the agent's thread is waiting for the GIL"
            if not (answer := handover.answer()):
                return None
            if answer != LOADED:
                raise AttachError(
                    f"Process {self._pid} cannot open the agent's library: {answer}.",
                    "It needs libpython's symbols in the global scope, "
                    "and leave to map a memfd as code.",
                )
            unless_loaded.pop_all()
        return link

    def _still_waits(self, handover: Handover) -> bool:
        with self._target.process.folder() as folder:
            return handover.is_held_in(folder)

    def _have_called(self) -> Iterator[str]:
        """Queue the bootstrap, and wait until the interpreter has taken it."""
        ticket, pause, denials = self._errand.ticket, _FIRST_RETRY_SECONDS, 0
        outcome: int | None = None
        posted, due, self._late = False, 0.0, False
        while not posted or self._queue.holds(ticket):
            if is_suspended(self._pid):
                yield "the process is stopped, as by Ctrl-Z"
            elif time.monotonic() < due:
                yield why_waiting(self._target) if posted else _DELAYS[Outcome(outcome or 0)]
            else:
                wake = plan_wake(self._target)
                # A thread that was stopped while it recomputed the eval breaker may have cleared
                # it. A main thread that is blocked was not.
                if not posted or wake or not main_call(self._pid):
                    outcome = yield from self._run(self._prepare(wake))
                    denials = denials + 1 if outcome == Outcome.DENIED else 0
                    self._check_outcome(outcome, denials)
                    posted |= outcome == Outcome.DONE
                due, pause = time.monotonic() + pause, pause * 2

    def _prepare(self, wake: Wake | None) -> Errand:
        if not self._stub.fits(self._target.memory.read(self._stub.address, len(self._stub.code))):
            self._stub = make_stub(self._target, self._library.bootstrap)
        confined = refusals.has_filters_to_read(self._pid, self._errand.trust_seccomp)
        return replace(self._errand, stub=self._stub, wake=wake, confined=confined)

    def _run(self, errand: Errand) -> Generator[str, None, int]:
        with _start_helper(errand) as helper:
            try:
                while (outcome := helper.poll()) is None:
                    yield self.reason
            finally:
                helper.kill()
        return outcome

    def _check_outcome(self, outcome: int, denials: int) -> None:
        if denials == _DENIALS:
            refusals.check_untraced(self._pid)
            raise denial(self._pid, "stop")
        if outcome == Outcome.DONE or outcome in _DELAYS:
            return
        self._check_running()
        if outcome == Outcome.CHANGED:
            raise self._misfit()
        if outcome >= Outcome.POLICY_KILLS:
            raise refusals.lethal_policy(self._pid, seccomp.CALLS[outcome - Outcome.POLICY_KILLS])
        if outcome == Outcome.POLICY_UNKNOWN:
            raise refusals.unknown_policy(self._pid)
        if outcome == Outcome.UNWRITABLE:
            raise AttachError(
                f"The kernel does not let us write to process {self._pid}.",
                "Allow us process_vm_writev, or look for the denial in the kernel's audit log.",
            )
        raise AttachError(f"The ptrace helper ended with status {outcome}.", "Try again.")

    def _meet(self) -> Generator[str, None, Handover | None]:
        """None if we may have come too late to see its thread."""
        began = time.monotonic()
        while time.monotonic() - began < (_LATE_SECONDS if self._late else _GREETING_SECONDS):
            with self._target.process.folder() as folder:
                handover = find_handover(folder, self._errand.ticket)
            if handover:
                return handover
            yield "the agent's thread is starting"
        self._note_delay()
        if self._late:
            return None
        raise AttachError(
            f"Process {self._pid} could not start a thread or make a memfd for the agent.",
            "Check its limits on tasks and memory, and that its seccomp policy has memfd_create.",
        )

    def _withdraw(self, turn: int) -> None:
        """The helper inherits our turn, so the next loader comes after it."""
        with contextlib.suppress(BadMemory, OSError):
            if self._errand.ticket and self._queue.holds(self._errand.ticket):
                helper = _start_helper(self._errand, turn)
                threading.Thread(target=_reap, args=[helper], daemon=True).start()

    def _ticket(self, hold: bool) -> int:
        """As native/bootstrap.c reads it. Time namespaces do not shift this clock.

        Only a lone thread is held: the child of another would find a pending call that never ends.
        """
        own_pid = namespace_ids(Path(f"/proc/{self._pid}"))[-1]
        left = self._deadline - time.monotonic()
        deadline = math.ceil(min(time.time() + left, (1 << 32) - 1))
        return deadline << 32 | (_HOLD if hold else 0) | secrets.randbits(9) << 22 | own_pid

    def _check_running(self) -> None:
        target, runtime = self._target, self._target.runtime
        target.process.stat()  # raises if it has exited
        with contextlib.suppress(BadMemory):
            finalizing = runtime.address + runtime.layout.runtime_finalizing
            if target.current() and not read_int(target.memory, finalizing):
                return
        target.process.open_memory().close()  # raises if we have lost the right, which looks alike
        raise NotRunning(
            f"The Python in process {self._pid} is shutting down, or has been replaced.",
            "Load the agent while the program is running.",
        )

    def _misfit(self) -> UnsupportedPython:
        return UnsupportedPython(
            f"The pending calls of the Python in process {self._pid} fit no layout that we know.",
            "Run the program on a standard build, or upgrade ynpd.",
        )


def _try_lock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _start_helper(errand: Errand, *inherited: int) -> subprocess.Popen[bytes]:
    with os.fdopen(os.memfd_create("errand"), "w+b") as file:
        pickle.dump(errand, file)
        file.seek(0)
        # In a session of its own, so that Ctrl-Z cannot suspend it while it holds the target.
        return subprocess.Popen(
            HELPER,
            stdin=file,
            stdout=subprocess.DEVNULL,
            pass_fds=[errand.memory_fd, *inherited],
            start_new_session=True,
        )


def _reap(helper: subprocess.Popen[bytes]) -> None:
    with helper, contextlib.suppress(subprocess.TimeoutExpired):
        try:
            helper.wait(_HELPER_SECONDS)
        finally:
            helper.kill()
