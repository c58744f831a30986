"""How much sampling at 100 Hz slows the target: many short turns with and without, interleaved.

One `ynp record` runs throughout, and is itself suspended for the turns without.
"""

import os
import signal
import statistics
import subprocess
import time

from tests.bench import rig

BAR = 0.01
ROUNDS, TURN, WARM_UP = 300, 0.05, 2
CASES = [("3.13", "loop"), ("3.13", "parse"), ("3.9", "parse")]
THREADS = 64


def pace(process):
    def read():
        process.send_signal(signal.SIGUSR1)
        return map(float, process.stdout.readline().split())

    jobs, started = read()
    time.sleep(TURN)
    more, ended = read()
    return (more - jobs) / (ended - started)


def losses(process, profiler):
    profiler.send_signal(signal.SIGSTOP)
    plain = pace(process)
    for _ in range(ROUNDS):
        profiler.send_signal(signal.SIGCONT)
        sampled = pace(process)
        profiler.send_signal(signal.SIGSTOP)
        before, plain = plain, pace(process)
        yield 1 - sampled / statistics.mean([before, plain])


def run():
    for version, job in CASES:
        with rig.target(version, "pace.py", job, THREADS) as process:
            command = [rig.YNP, "record", str(process.pid), "-o", os.devnull]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as profiler:
                try:
                    time.sleep(WARM_UP)
                    low, loss, high = statistics.quantiles(losses(process, profiler))
                    assert profiler.poll() is None, "the recording ended early"
                finally:
                    profiler.kill()
        noise = 1.58 * (high - low) / ROUNDS**0.5  # about a 95% interval of the median
        yield (
            loss <= BAR,
            f"{version}, {job}, {THREADS + 1} threads: {loss:.2%} +- {noise:.2%} slower "
            f"(bar {BAR:.0%}), median of {ROUNDS} rounds",
        )
