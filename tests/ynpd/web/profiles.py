"""Snapshots with known times, for the tests of the profile's views."""

import zipfile

import numpy as np

from tests.ynpd.web.screen import HOSTILE
from ynp.v1 import common_pb2
from ynpd.profile.model import Function, Profile, Runs, Samples, Thread, Ticks
from ynpd.profile.snapshot import write_snapshot
from ynpd.profile.stacks import NO_PARENT, Stacks
from ynpd.sessions.analysis_job import analyse

START_MS = 1_700_000_000_000
RUNNING, SLEEP = common_pb2.THREAD_STATE_RUNNING, common_pb2.THREAD_STATE_SLEEP

# One after another: a thread, its stack, its state, and its number of 10 ms samples.
SHOP = [
    ("main", "app.main app.serve app.price lib.dumps lib.encode", RUNNING, 50),
    ("main", "app.main app.serve app.price", RUNNING, 10),
    ("main", "app.main app.serve app.render lib.dumps", RUNNING, 20),
    ("main", "app.main app.audit db.query db.send", RUNNING, 15),
    (HOSTILE, f"app.main app.{HOSTILE.replace(' ', '~')}", RUNNING, 5),
    ("sleeper", "app.main app.nap", SLEEP, 100),
]


def write(path, doings, **process):
    """Each function is defined at line 1, and runs line 10 + the number of its doing."""
    threads, functions, frames, runs, tick = {}, {}, [], [], 0
    for line, (thread, stack, state, count) in enumerate(doings, 10):
        at = NO_PARENT
        for name in stack.split():
            frames.append((at, functions.setdefault(name, len(functions)), line))
            at = len(frames) - 1
        runs.append((tick, count, threads.setdefault(thread, len(threads)), at, state))
        tick += count
    first_tick, count, thread, stack, state = np.array(runs, np.int32).T
    busy = state == RUNNING
    names = [name.replace("~", " ").split(".", 1) for name in functions]
    samples = Samples(
        threads=tuple(Thread(100 + n, 1, name) for name, n in threads.items()),
        functions=tuple(Function(name, module, f"/srv/{module}.py", 1) for module, name in names),
        stacks=Stacks(*np.array(frames, np.int32).T),
        ticks=Ticks(START_MS * 10**6 + 10**7 * np.arange(tick), np.full(tick, 10**7)),
        runs=Runs(
            first_tick=first_tick,
            count=count,
            thread=thread,
            stack=stack,
            state=state.astype(np.uint8),
            holds_gil=busy,
            cpu_ns=count.astype(np.int64) * busy * 5 * 10**6,
        ),
        clock=common_pb2.CLOCK_WALL,
        health=common_pb2.SamplingHealth(),
    )
    with path.open("wb") as file:
        processes = (common_pb2.Process(**{"pid": 100, "app_name": "shop"} | process),)
        write_snapshot(Profile(processes, {common_pb2.RECORDING_SAMPLING: samples}), file)
    return analysed(path)


def analysed(path):
    """Or its first view would start a process for that, which costs more than most tests."""
    members = analyse(path)
    with zipfile.ZipFile(path, "a") as archive:
        for name in members.keys() - archive.namelist():
            archive.writestr(name, members[name])
    return path
