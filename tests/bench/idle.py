"""The memory and CPU time of a daemon with nothing to do."""

import secrets
import tempfile
import time

import psutil

import ynp
from tests.bench import rig

BAR_MB, BAR_LOAD = 80, 0.001
SECONDS = 20
SETTLING_SECONDS = 15  # the daemon analyses the snapshot, and then frees the session


def run():
    rule = f"auto_attach=command:*{secrets.token_hex()}*"  # it scans, and matches nothing
    with (
        tempfile.TemporaryDirectory() as state,
        rig.daemon(state, "port=0", rule) as (daemon, address),
    ):
        with (
            rig.target("3.13", "service.py") as process,
            ynp.connect(address) as client,
            client.attach(process.pid) as session,
        ):
            session.sample(1)
            session.capture().grid()
        time.sleep(SETTLING_SECONDS)
        before = rig.cpu_seconds(daemon.pid)
        time.sleep(SECONDS)
        load = (rig.cpu_seconds(daemon.pid) - before) / SECONDS
        megabytes = psutil.Process(daemon.pid).memory_info().rss / 1e6
    yield (
        megabytes < BAR_MB and load < BAR_LOAD,
        f"after one recording, with TLS and a rule: {megabytes:.0f} MB (bar {BAR_MB}), "
        f"{load:.3%} of a core (bar {BAR_LOAD:.1%})",
    )
