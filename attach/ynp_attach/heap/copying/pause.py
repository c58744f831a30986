"""Has a process held still, by the holder, for as long as one piece of work takes."""

import contextlib
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Self, TypeVar

from ynp_attach.errors import AttachError
from ynp_attach.heap.copying.holder import ANSWER, STOP_SECONDS, Failure
from ynp_attach.process.access import HEAP_HOLDER, check_can_stop, denial
from ynp_attach.process.handle import Process

HOLDER = (sys.executable, "-P", "-m", HEAP_HOLDER)

_START_SECONDS = 30
_GRACE_SECONDS = 0.25  # for the holder to end by itself
_LONGEST_SECONDS = 86400.0  # timers overflow somewhere past this

_T = TypeVar("_T")


class Overdue(Exception):
    """The longest pause has passed, and the process runs again."""


class Gone(Exception):
    """The process exited or called exec."""


def check_untraced(pid: int) -> None:
    check_can_stop(pid, "Detach that tracer, and capture again.")


class Pause:
    """One pause. The holder starts at once, so that it is ready when `run` is called."""

    def __init__(self, process: Process, max_pause: float) -> None:
        self._process = process
        self._seconds = min(max_pause, _LONGEST_SECONDS)
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # In a session of its own, so that Ctrl-Z cannot suspend it while it holds the target.
            self._holder = subprocess.Popen(
                [*HOLDER, str(process.pid), str(process.pidfd), str(self._seconds)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                pass_fds=[process.pidfd],
                start_new_session=True,
            )

    def run(self, work: Callable[[], _T]) -> tuple[_T, int]:
        """Return the work's result and the pause in nanoseconds. Overdue work is left running."""
        try:
            self._answer(time.monotonic() + _START_SECONDS)
        except Overdue:
            raise AttachError("The ptrace helper did not start.", "Try again.") from None
        deadline = time.monotonic() + self._seconds
        self._request(deadline)
        outcome = in_thread(work)
        if not wait([outcome], deadline - time.monotonic()).done:
            raise Overdue
        pause_ns = self._request(deadline)
        return outcome.result(), pause_ns

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()
        self._holder.kill()
        self._holder.wait()

    def _request(self, deadline: float) -> int:
        with contextlib.suppress(ConnectionError):
            self._socket.send(b"\0", socket.MSG_NOSIGNAL)
        return self._answer(deadline)

    def _answer(self, deadline: float) -> int:
        self._socket.settimeout(max(deadline - time.monotonic(), 0) + _GRACE_SECONDS)
        try:
            if answer := self._socket.recv(ANSWER.size):
                return int(ANSWER.unpack(answer)[0])
        except TimeoutError:
            raise Overdue from None
        except ConnectionError:
            pass
        status = self._holder.wait()
        if status == -signal.SIGKILL and time.monotonic() >= deadline:
            raise Overdue
        raise self._failure(status)

    def _failure(self, status: int) -> Exception:
        pid = self._process.pid
        if status == Failure.GONE or not self._process.alive():
            return Gone()
        if status == Failure.UNSTOPPABLE:
            return AttachError(
                f"A thread of process {pid} did not stop within {STOP_SECONDS:g} s. "
                "The process runs on.",
                "Capture again once no thread is in uninterruptible sleep; `ynp dump` shows them.",
            )
        if status == Failure.DENIED:
            check_untraced(pid)
            return denial(pid)
        if status == Failure.NO_TIMER:
            return AttachError(
                f"Process {pid} was not stopped, since no timer could be set to end the pause.",
                "Allow timer_create in our seccomp policy, and raise our RLIMIT_SIGPENDING.",
            )
        return AttachError(f"The ptrace helper ended with status {status}.", "Try again.")


def in_thread(work: Callable[[], _T]) -> Future[_T]:
    """Unlike an executor's thread, this one is not waited for at exit: a read may never return."""
    outcome: Future[_T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome
