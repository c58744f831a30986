"""Starts the command of `ynp record -- COMMAND` just as a shell would have, but traceable."""

import ctypes
import os
import signal
import time
from pathlib import Path
from typing import NoReturn, Self

import ynp
from ynpd.cli.gate import Gate, obstacle

_PR_SET_PTRACER = 0x59616D61
_EXIT_SECONDS = 5.0
_POLL_SECONDS = 0.01


class Launch:
    """A command that is forked at once, while this process has no threads, and run by `start`.

    If it is never started, nothing runs. Once started it is never signalled. With `hold`, Python
    waits before the program's first line until `release`, or else `missed` says why it does not.
    """

    def __init__(self, command: list[str], *, hold: bool = False) -> None:
        self.name = command[0]
        self.missed = obstacle(command) if hold else None
        self._gate = Gate() if hold and not self.missed else None
        go_reader, self._go = os.pipe()
        self._failure, failure_writer = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            os.close(self._go)
            _become(command, go_reader, failure_writer, self._gate)
        os.close(go_reader)
        os.close(failure_writer)
        # While SIGCHLD is ignored, the kernel discards the exit status.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._go)
        os.close(self._failure)
        if self._gate:
            self._gate.remove()

    def start(self, tracer: int) -> None:
        """Run the command, letting the tracer and its descendants read it. Returns after exec."""
        os.write(self._go, str(tracer).encode())
        if number := os.read(self._failure, 16):
            raise ynp.Error(
                f"Cannot run '{self.name}': {os.strerror(int(number))}.",
                "Put a program after --, as in `ynp record -- python app.py`.",
            )

    def wait_held(self, seconds: float) -> None:
        if self._gate and not self._gate.wait(seconds, self.ending):
            self.missed = f"'{self.name}' did not run ynp's start-up hook within {seconds:g} s"
            self.release()

    def release(self) -> None:
        if self._gate:
            self._gate.open()

    def await_exit(self) -> None:
        """The daemon sees its memory go a moment before the kernel has a status to give."""
        deadline = time.monotonic() + _EXIT_SECONDS
        while not self.ending() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def ending(self) -> str | None:
        """How the command ended, or None while it runs. It stays unreaped, so keeps its PID."""
        result = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG)
        if result is None:
            return None
        if result.si_code == os.CLD_EXITED:
            return f"exited with status {result.si_status}"
        return f"was ended by signal {result.si_status} ({signal.strsignal(result.si_status)})"


def _become(command: list[str], go: int, failure: int, gate: Gate | None) -> NoReturn:
    try:
        # Python and ynp have both changed os.environ; the kernel has what we were given.
        entries = (
            entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0")
        )
        environment = {name: value for name, _, value in entries if name}
        if tracer := os.read(go, 16):
            # This outlasts exec. Without Yama it fails, and is not needed.
            ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(int(tracer)))
            for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
                signal.signal(ignored_by_python, signal.SIG_DFL)
            if gate:
                gate.hold(environment)
            os.execvpe(command[0], command, environment)
    except OSError as error:
        os.write(failure, str(error.errno).encode())
    finally:
        os._exit(127)
