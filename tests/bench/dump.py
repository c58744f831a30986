"""How long `ynp dump` takes from start to exit, embedded daemon included."""

import subprocess
import time
from statistics import median

from tests.bench import rig

BAR, ROUNDS = 0.5, 9


def once(pid):
    started = time.monotonic()
    subprocess.run([rig.YNP, "dump", str(pid)], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - started


def run():
    for version in ("3.9", "3.13"):
        with rig.target(version, "service.py", 48, 16) as process:
            once(process.pid)  # compiles the bytecode
            times = [once(process.pid) for _ in range(ROUNDS)]
        yield (
            median(times) <= BAR,
            f"{version}, 65 threads: median {median(times):.2f} s (bar {BAR}), "
            f"slowest {max(times):.2f} s",
        )
