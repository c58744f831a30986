"""The daemon's end of a child process that works on a heap. `job` is the other end.

Messages are plain bytes and never pickles, since the child reads what a target has made up.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.heap.protocol import BUG, MAX_REPLY_BYTES, MORE_MEMORY, REFUSAL

Check = Callable[[], None]  # raises Refusal when the work is no longer wanted

_DEADLINE_SECONDS = 1800
_CHECK_SECONDS = 0.05

# A thread that NumPy began would keep the capabilities that the child drops.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}


class Child:
    """`work` names what it does, to begin a sentence. For one thread at a time."""

    def __init__(self, module: str, work: str, files: Sequence[int] = ()) -> None:
        from multiprocessing.connection import Pipe  # a dump does without it

        self._work = work
        self._started = False
        self._channel, theirs = Pipe()
        try:
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                    stdin=subprocess.PIPE,  # its end, however the daemon goes, kills the child
                    stdout=subprocess.DEVNULL,
                    pass_fds=(theirs.fileno(), *files),
                    process_group=0,  # out of the reach of a terminal's Ctrl-C and Ctrl-Z
                    env=os.environ | _ENVIRONMENT,
                )
        except OSError as error:
            cause = f"{work} could not begin: {error.strerror}."
            raise Refusal(Reason.LIMIT_EXCEEDED, cause, "Check the daemon's limits.") from None

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def await_start(self, check: Check) -> None:
        if not self._started:
            self.receive(check)
            self._started = True

    def send(self, request: object) -> None:
        with suppress(OSError):  # `receive` says what has become of it
            self._channel.send_bytes(json.dumps(request).encode())

    def receive(self, check: Check) -> bytes:
        """Wait for its next reply, or raise its failure."""
        deadline = time.monotonic() + _DEADLINE_SECONDS
        while not self._channel.poll(_CHECK_SECONDS):
            check()
            if not self.alive and not self._channel.poll():
                raise self._death()
            if time.monotonic() > deadline:
                cause = f"{self._work} took more than {_DEADLINE_SECONDS} s."
                raise Refusal(Reason.LIMIT_EXCEEDED, cause, "Give the daemon more CPU or memory.")
        try:
            message = self._channel.recv_bytes(MAX_REPLY_BYTES + 1)
        except (EOFError, OSError):
            check()
            raise self._death() from None
        tag, body = message[:1], message[1:]
        if tag == REFUSAL:
            reason, cause, remedy = json.loads(body)
            raise Declined(Reason[reason], cause, remedy)
        if tag == BUG:
            error = RuntimeError(body.decode().strip().rpartition("\n")[2])
            error.add_note(body.decode())
            raise error
        return body

    def close(self) -> None:
        """Return when it is gone, and its memory with it."""
        self._channel.close()
        with self._process:
            self._process.kill()

    def _death(self) -> Refusal:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self.close()
        status = self._process.returncode
        if status == -signal.SIGKILL:
            cause = f"{self._work} was killed, most likely for want of memory."
            return Refusal(Reason.LIMIT_EXCEEDED, cause, MORE_MEMORY)
        how = signal.strsignal(-status) if status < 0 else f"status {status}"
        remedy = "Try again. If it fails again, please report it."
        return Refusal(Reason.WRONG_STATE, f"{self._work} ended early ({how}).", remedy)


class Declined(Refusal):
    """The child's own answer, after which it can be asked again."""


@contextmanager
def turn(lock: threading.Lock, check: Check) -> Iterator[None]:
    """Hold the lock, unless the work is called off while it waits."""
    while not lock.acquire(timeout=_CHECK_SECONDS):
        check()
    try:
        check()
        yield
    finally:
        lock.release()


def called_off(why: str) -> Refusal:
    return Refusal(Reason.WRONG_STATE, why, "Try again.")
