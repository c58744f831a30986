"""A session that belongs to one command, and leaves nothing in the daemon."""

import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress

import ynp


@contextmanager
def own_session(
    client: ynp.Client, pid: int, options: list[str], files: dict[str, str]
) -> Generator[tuple[ynp.Session, threading.Event], None, None]:
    """Also gives an event that is set when it ends. If ynp is killed, the daemon ends it."""
    session = client.attach(pid, options, files=files, while_watched=True)
    ended = threading.Event()

    def watch() -> None:
        with suppress(ynp.Error, ValueError):  # the latter is gRPC's for a closed channel
            session.wait("telemetry")
        ended.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield session, ended
    finally:
        discard(session)


def discard(source: ynp.Source) -> None:
    """Have the daemon forget it, if it is a session. A failure must not cost the result."""
    if isinstance(source, ynp.Session):
        with suppress(ynp.Error):
            source.detach(discard=True)
