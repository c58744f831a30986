"""Drives prefork.py, and asks a daemon about what it started."""

from tests.waiting import until
from ynp.v1.session_pb2 import SESSION_STATE_ATTACHED


def worker(master, how="forked", seconds=60):
    print(how, seconds, file=master.stdin, flush=True)
    return int(master.stdout.readline())


def live(daemon):
    return {each.pid: each for each in daemon.sessions() if each.state == SESSION_STATE_ATTACHED}


def session_on(daemon, pid):
    return until(lambda: next((each for each in daemon.sessions() if each.pid == pid), None))


def functions(daemon, source):
    return {row.name for row in daemon.grid(source).rows}
