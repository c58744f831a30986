"""Watches a real daemon do things by itself."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import ynp
from tests.waiting import until
from tests.ynpd.server.harness import running
from ynp.v1 import session_pb2


@contextmanager
def daemon_with(*options, prefix=()):
    """A client, with the daemon's `process` and `state` folder."""
    with (
        tempfile.TemporaryDirectory() as state,
        running(Path(state), *options, prefix=prefix) as remote,
        ynp.connect(f"unix:{remote.socket}") as client,
    ):
        client.process, client.state, client.socket = remote.process, Path(state), remote.socket
        yield client


def on_small_disk(folder):
    """A prefix that gives the daemon, and it alone, 256 KiB at this folder."""
    mount = 'mount -t tmpfs -o size=256k none "$0" && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", mount, folder]


def log_of(daemon, session):
    path = daemon.state / "log" / f"{session.info.app_name}-{session.info.pid}.log"
    return path.read_text() if path.exists() else ""


def logged(daemon, session, text):
    return until(lambda: text in (log := log_of(daemon, session)) and log)


def snapshots_of(daemon, session):
    return [each for each in daemon.snapshots() if each.info.app_name == session.info.app_name]


def fired(session):
    return [trigger.times_fired for trigger in session.triggers()]


def sampling(session):
    return session.status().recordings[0]


def is_sampling(session):
    return sampling(session).state == session_pb2.RECORDING_STATE_RUNNING
