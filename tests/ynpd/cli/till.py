"""Records tests/targets/till.py with the agent, for the tests of the views."""

import subprocess
import sys

import pytest

import ynp
from tests.conftest import TARGETS
from tests.waiting import until
from ynpd.server.embedded import Embedded

HOSTILE = "</script><img src=x onerror=alert(1)>"
SETTINGS = {
    "tracing": {"mode": "full"},
    "alloc": {"each": 1000, "size_limit": 100_000},
    "exceptions": {},
    "probes": {"probes": [("on", "sql")]},
}


def tell(target, command):
    print(command, file=target.stdin, flush=True)


def serve(target):
    tell(target, "serve")
    assert target.stdout.readline() == "done\n"


def record_all(session, target):
    for name, settings in SETTINGS.items():
        session.start(name, **settings)
        session.wait_started(name)
        serve(target)
        session.stop(name)


def record_dropping(session, target):
    session.start("tracing", mode="dynamic")
    session.wait_started("tracing")
    tell(target, "spin")
    until(lambda: any(row.dropped for row in session.grid(data="tracing").rows))


@pytest.fixture(scope="session")
def till(tmp_path_factory):
    """A folder with all.ynp, where each recording saw one `serve`, and dropping.ynp."""
    folder = tmp_path_factory.mktemp("till")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with Embedded() as daemon, ynp.connect(daemon.address) as client:
        for name, record in ("all", record_all), ("dropping", record_dropping):
            with subprocess.Popen([sys.executable, TARGETS / "till.py"], **pipes) as target:
                try:
                    target.stdout.readline()
                    session = client.attach(target.pid, ["probe_table_length_limit=4"])
                    record(session, target)
                    session.export(folder / f"{name}.ynp")
                    session.detach(discard=True)
                finally:
                    target.kill()
    return folder
