"""Kills the daemon at random moments, while it captures and while it holds the target stopped."""

import contextlib
import random
import select
import signal
import tempfile
import threading
from collections import Counter
from pathlib import Path

import psutil

import ynp
from tests.bench import rig
from ynp.v1.library_pb2 import SNAPSHOT_STATUS_FAILED

ROUNDS = 200
LONGEST_LIFE = 0.3  # seconds
FAULTS = ("targets stopped or dead", "snapshots lost", "half snapshots", "sessions lost")


def still_works(process):
    process.send_signal(signal.SIGUSR1)
    answered = select.select([process.stdout], [], [], 10)[0] and process.stdout.readline()
    return bool(answered) and psutil.Process(process.pid).status() != psutil.STATUS_STOPPED


def check_library(client, acknowledged, counts):
    listed = {snapshot.id: snapshot for snapshot in client.snapshots()}
    counts["snapshots lost"] += len(acknowledged - listed.keys())
    for snapshot in listed.values():
        try:
            snapshot.grid(limit=1)
        except ynp.Error:
            counts["half snapshots"] += 1
        else:
            counts["half snapshots"] += snapshot.info.status == SNAPSHOT_STATUS_FAILED


def stress(rounds, version):
    rng, counts, acknowledged, session_id = random.Random(rounds), Counter(), set(), None
    with tempfile.TemporaryDirectory() as state, rig.target(version, "service.py", 8, 2) as process:
        for number in range(rounds + 1):
            with (
                rig.daemon(state, "listen=none") as (daemon, address),
                ynp.connect(address) as client,
            ):
                check_library(client, acknowledged, counts)
                session = client.attach(process.pid, shared=True)
                counts["sessions lost"] += session_id not in (None, session.id)
                if number == rounds:
                    return counts
                for path in Path(state, "snapshots").glob("*.ynp"):
                    path.unlink()
                acknowledged, session_id = set(), session.id
                session.start(rate=5000, blocking=number % 4 > 0)
                threading.Timer(rng.uniform(0, LONGEST_LIFE), daemon.kill).start()
                with contextlib.suppress(ynp.Unavailable):
                    while True:
                        acknowledged.add(session.capture().id)
            counts["acknowledged"] += len(acknowledged)
            counts["targets stopped or dead"] += not still_works(process)
    return counts


def run():
    counts = stress(ROUNDS, "3.13")
    yield (
        not any(counts[fault] for fault in FAULTS),
        f"{ROUNDS} kills, {counts['acknowledged']} snapshots acknowledged: "
        + ", ".join(f"{counts[fault]} {fault}" for fault in FAULTS)
        + " (bar: none)",
    )
