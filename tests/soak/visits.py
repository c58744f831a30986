"""What a client does in one connection. Each visit gets a target that has just started."""

import io
import socket
import subprocess
import sys
from contextlib import closing

from tests.waiting import until
from tests.ynpd.fleet import scraping
from tests.ynpd.server.harness import tell

_FORMATS = "ynp", "collapsed", "pprof", "speedscope", "firefox", "chrome", "pstats"
_VIEWS = "grid", "tree", "lines", "threads", "timeline", "frozen", "stalls", "telemetry"
# Its session is left to end by itself, and its stream is cut in the middle.
_DOOMED_CLIENT = """
import sys, ynp
session = ynp.connect().attach(int(sys.argv[1]), while_watched=True, patience=1)
for _ in session.follow_telemetry():
    print(flush=True)
"""


def sample(stage, client, target, chance):
    with client.attach(target.pid) as session:
        session.sample("300ms", blocking=chance.random() < 0.3, tasks=target.has_tasks)
        for view in _VIEWS:
            getattr(session, view)()
        session.export(io.BytesIO(), chance.choice(_FORMATS))
        session.clear()


def capture(stage, client, target, chance):
    session = client.attach(target.pid, ["sampling"], shared=True)
    until(lambda: session.grid().coverage.samples)
    snapshot = session.capture()
    snapshot.download(io.BytesIO())
    snapshot.tree()
    snapshot.analyze()
    client.delete([snapshot.id])
    session.detach()


def record_by_agent(stage, client, target, chance):
    session = client.attach(target.pid)
    views = {"tracing": "grid", "alloc": "allocations", "exceptions": "exceptions"}
    for recording, view in chance.sample([*views.items(), ("probes", "probes")], 2):
        session.start(recording, duration="300ms", **{"each": 10} if recording == "alloc" else {})
        session.wait(recording)
        getattr(session, view)()
    session.start("exceptions")
    session.wait_started("exceptions")
    tell(target, "fork")
    if chance.random() < 0.5:
        session.detach(discard=True)


def snapshot_memory(stage, client, target, chance):
    with client.attach(target.pid) as session:
        snapshot = session.capture(memory=True)
    assert snapshot.classes().rows
    snapshot.paths()


def follow_family(stage, client, target, chance):
    session = client.attach(target.pid, ["children", "sampling", "on_exit=snapshot"], shared=True)
    tell(target, "fork")
    until(lambda: any(each.info.parent_id == session.id for each in client.sessions()))
    tell(target, "exec")
    tell(target, "fork")
    session.grid()


def look(stage, client, target, chance):
    blocking = chance.random() < 0.5
    client.dump(target.pid, locals=True, tasks=target.has_tasks, children=True, blocking=blocking)
    client.snapshots()
    assert scraping.fetch(stage).status == 200
    with socket.create_connection((stage.host, stage.port)) as scraper:
        scraper.sendall(b"GET /metrics HTTP/1.1\r\n")


def abandon_streams(stage, client, target, chance):
    session = client.attach(target.pid, shared=True)
    with (
        closing(session.follow_telemetry()) as readings,
        closing(client.watch_snapshots()) as files,
    ):
        next(readings), next(files)
        client.close()


def get_killed(stage, client, target, chance):
    command = [sys.executable, "-c", _DOOMED_CLIENT, str(target.pid)]
    environment = stage.daemon.environment() | {"YNP_ADDRESS": client.address}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as doomed:
        try:
            assert doomed.stdout.readline()
        finally:
            doomed.kill()


# The cheap ones come more often.
VISITS = (
    *[sample, record_by_agent, follow_family, look, abandon_streams] * 3,
    capture,
    snapshot_memory,
    get_killed,
)
