"""The child's end of the work on a heap: it dies with the daemon, and reports what fails."""

import fcntl
import importlib
import json
import os
import resource
import select
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ynp.v1.common_pb2 import ErrorReason
from ynp_attach.process.privileges import drop_capabilities
from ynpd.profile.errors import ProfileError
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.heap.protocol import BUG, MAX_REPLY_BYTES, MORE_MEMORY, REFUSAL, REPLY
from ynpd.sessions.reclaiming import tune_malloc
from ynpd.sessions.text import valid_text

Reply = Callable[[bytes], None]

# By zipfile, protobuf and NumPy. An installation that only root may read takes a capability.
_IMPORTED_LATE = ("encodings.cp437", "_strptime", "numpy.ma")
_NICENESS = 5  # samplers come first, but somebody is waiting for this too


def serve(answer: Callable[[Any, Reply], None]) -> None:
    """Say that it is ready, and then answer each request until the daemon has no more."""
    _die_with_daemon()
    tune_malloc()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold the target's data
    with suppress(OSError):  # under a memory limit, the kernel is to end this and not the daemon
        Path("/proc/self/oom_score_adj").write_text("1000")
    channel = Connection(int(sys.argv[1]))
    os.set_inheritable(channel.fileno(), False)

    def reply(body: bytes) -> None:
        if len(body) > MAX_REPLY_BYTES:
            cause = f"The view is larger than {MAX_REPLY_BYTES >> 20} MiB."
            raise Refusal(Reason.LIMIT_EXCEEDED, cause, "Ask for fewer rows.")
        channel.send_bytes(REPLY + body)

    reply(b"")
    for request in _requests(channel):
        try:
            answer(request, reply)
            continue
        except Exception as error:
            failure = _failure(error)
        with suppress(OSError):  # the daemon has stopped listening
            channel.send_bytes(failure)


def step_down() -> None:
    """For the rest of the work, which needs no process, and is in no hurry to let one go."""
    for module in _IMPORTED_LATE:
        importlib.import_module(module)
    drop_capabilities()
    os.nice(_NICENESS)


def _die_with_daemon() -> None:
    """The parent-death signal would not do: it comes when the parent's thread ends."""
    lifeline = sys.stdin.fileno()
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([lifeline], [], [], 0)[0]:
        sys.exit(1)


def _requests(channel: Connection) -> Iterator[Any]:
    with suppress(EOFError, OSError):
        while True:
            yield json.loads(channel.recv_bytes())


def _failure(error: Exception) -> bytes:
    if isinstance(error, Refusal):
        reason, cause, remedy = error.reason.name, error.cause, error.remedy
    elif isinstance(error, ProfileError):
        reason = ErrorReason.Name(error.reason).removeprefix("ERROR_REASON_")
        cause, remedy = error.cause, error.remedy
    elif isinstance(error, MemoryError):
        reason = Reason.LIMIT_EXCEEDED.name
        cause, remedy = "There is too little memory to analyse the heap.", MORE_MEMORY
    else:
        return BUG + valid_text("".join(traceback.format_exception(error))).encode()
    return REFUSAL + json.dumps([reason, cause, remedy]).encode()
