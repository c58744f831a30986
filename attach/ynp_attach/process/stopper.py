"""Starts and ends the ptrace helper for one target."""

import contextlib
import socket
import subprocess
import sys
from collections.abc import Iterator

from ynp_attach.errors import AccessDenied, AttachError
from ynp_attach.process import tracer
from ynp_attach.process.access import check_can_stop, denial

_START_TIMEOUT = 10


@contextlib.contextmanager
def stopper(pid: int) -> Iterator[int]:
    """Give a socket to a helper that may stop the process. The helper ends when it closes."""
    check_can_stop(pid)
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        # In a session of its own, so that Ctrl-Z cannot suspend it while it holds a thread.
        helper = subprocess.Popen(
            [sys.executable, "-I", "-S", tracer.__file__, str(pid)],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    with helper, ours:
        ours.settimeout(_START_TIMEOUT)
        answer = b""
        with contextlib.suppress(TimeoutError):
            answer = ours.recv(tracer.MESSAGE.size)
        if not answer:
            helper.kill()
            raise AttachError("The ptrace helper did not start.", "Read without --blocking.")
        if answer != tracer.MESSAGE.pack(0):
            raise refusal(pid)
        yield ours.fileno()


def refusal(pid: int) -> AccessDenied:
    """Explain why the helper could not stop the process."""
    try:
        check_can_stop(pid)
    except AccessDenied as traced:
        return traced
    return denial(pid)
