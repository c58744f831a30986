"""Keeps a second daemon away from what this one owns."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ynpd.sessions.durable import make_folder
from ynpd.sessions.errors import Reason, Refusal, refusing_os_errors


@contextmanager
def exclusive(lock: Path, what: str, option: str) -> Iterator[None]:
    """Hold a lock file. The kernel releases it however the daemon ends, so the file can stay."""
    with refusing_os_errors(f"use {what}", f"Choose one that you can write to with {option}=."):
        make_folder(lock.parent)
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(
                Reason.WRONG_STATE,
                f"Another ynpd is already using {what}.",
                f"Stop it, or choose another with {option}=.",
            ) from None
        yield
    finally:
        os.close(descriptor)
