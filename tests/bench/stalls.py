"""Whether a daemon with default options finds every stall of a loaded server, and no others."""

import contextlib
import subprocess
import sys
import tempfile
import time

import ynp
from tests import web_load
from tests.bench import rig

QUIET_SECONDS = 5
STALLS = ["sleeping", "spinning"] * 5


@contextlib.contextmanager
def server(loop):
    command = [sys.executable, rig.TARGETS / "web_app.py", loop]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process.pid, int(process.stdout.readline())
        finally:
            process.kill()


def run():
    for loop in ("asyncio", "uvloop"):
        with (
            tempfile.TemporaryDirectory() as state,
            rig.daemon(state, "listen=none") as (_, address),
            server(loop) as (pid, port),
            ynp.connect(address) as client,
            web_load.load(port),
            client.attach(pid) as session,
        ):
            time.sleep(QUIET_SECONDS)
            invented = len(session.stalls().rows)
            for function in STALLS:
                web_load.get(port, f"/{function}")
                time.sleep(0.2)
            rows = session.stalls().rows
        found = [row.frames[0].function for row in rows]
        lengths = [row.duration_ns / 1e6 for row in rows] or [0]
        yield not invented, f"{loop}: {invented} stalls in {QUIET_SECONDS} s of load alone (bar 0)"
        yield (
            found == STALLS,
            f"{loop}: {len(found)} found for {len(STALLS)} stalls of 500 ms, "
            f"{sum(map(str.__eq__, found, STALLS))} with their function, "
            f"measured as {min(lengths):.0f} to {max(lengths):.0f} ms",
        )
