"""CPU time that a probe adds to a call, 30 frames deep, and what reading its event costs us."""

import subprocess
import time

from tests import interpreters
from tests.attach.agent.hosting import hosted
from tests.attach.agent.probes.probed import Probed
from tests.conftest import TARGETS

BAR_US, STOPPED_BAR = 5, 1.1
CALLS, ROUNDS = 10_000, 9

SETUP = f"""
    import os, socket, sqlite3, threading, time
    file = open(os.devnull, 'wb', buffering=0)
    listener = socket.create_server(('127.0.0.1', 0))
    sender = socket.create_connection(listener.getsockname())
    cursor = sqlite3.connect(':memory:').cursor()
    thread = threading.Thread()
    thread.start()
    def measure(call, depth=25):
        if depth:
            return measure(call, depth - 1)
        began = time.thread_time_ns()
        for _ in range({CALLS}):
            call()
        print((time.thread_time_ns() - began) / {CALLS} / 1000)
"""
CALLED = {
    "files": "file.write(b'x')",
    "sockets": "sender.send(b'')",
    "sql": "cursor.execute('select 1 where 0')",
    "threads": "thread.join()",
}


def launch(script, *arguments, python, **options):
    command = [python.path, TARGETS / script, *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = subprocess.Popen(command, **pipes | options)
    process.ready = process.stdout.readline()
    return process


def one_round(target, probe):
    timing = f"measure(lambda: {CALLED[probe]})"
    target.start(probe)
    probed = float(target.run(timing))
    target.stop()
    began = time.thread_time_ns()
    count = len(target.link.drain().events)
    reading = (time.thread_time_ns() - began) / count / 1000
    assert count >= CALLS
    return probed, float(target.run(timing)), reading


def run():
    target = Probed(*hosted(launch, interpreters.require("3.13")))
    with target.process:
        target.run(SETUP)
        for probe, call in CALLED.items():
            plain = min(float(target.run(f"measure(lambda: {call})")) for _ in range(ROUNDS))
            rounds = [one_round(target, probe) for _ in range(ROUNDS)]
            probed, stopped, reading = map(min, zip(*rounds, strict=True))
            yield (
                probed - plain <= BAR_US and stopped <= STOPPED_BAR * plain,
                f"{probe}: {probed - plain:.2f} us an event (bar {BAR_US}) on a call of "
                f"{plain:.2f} us, {stopped:.2f} us once stopped; {reading:.1f} us to read",
            )
        target.link.close()
