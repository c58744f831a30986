"""How much sampling at 100 Hz slows the target: many short turns with and without, interleaved."""

import signal
import statistics
import time

import ynp
from tests.bench import rig
from ynpd.server.embedded import Embedded

BAR = 0.01
ROUNDS, TURN, SETTLE = 100, 0.2, 0.05
CASES = [("3.13", "loop"), ("3.13", "parse"), ("3.11", "parse")]
THREADS = 64


def pace(process):
    def read():
        process.send_signal(signal.SIGUSR1)
        return map(float, process.stdout.readline().split())

    time.sleep(SETTLE)
    jobs, started = read()
    time.sleep(TURN)
    more, ended = read()
    return (more - jobs) / (ended - started)


def run():
    for version, job in CASES:
        with (
            rig.target(version, "pace.py", job, THREADS) as process,
            Embedded() as daemon,
            ynp.connect(daemon.address) as client,
            client.attach(process.pid) as session,
        ):
            plain, losses = pace(process), []
            for _ in range(ROUNDS):
                session.start(rate=100)
                sampled = pace(process)
                session.stop()
                before, plain = plain, pace(process)
                losses.append(1 - sampled / statistics.mean([before, plain]))
        low, loss, high = statistics.quantiles(losses)
        noise = 1.58 * (high - low) / ROUNDS**0.5  # about a 95% interval of the median
        yield (
            loss <= BAR,
            f"{version}, {job}, {THREADS + 1} threads: {loss:.2%} +- {noise:.2%} slower "
            f"(bar {BAR:.0%}), median of {ROUNDS} rounds",
        )
