"""Run a daemon while targets and clients come and go, and check that what it holds stays flat."""

import argparse
import os
import sys
import time

from tests import interpreters
from tests.soak import flatness, stage
from tests.soak.churn import Churn, cpu_seconds

REST_SECONDS = 8  # the daemon spaces out its collections by what they cost

parser = argparse.ArgumentParser(
    prog="python -m tests.soak", description=__doc__, epilog=flatness.RULE
)
parser.add_argument("--minutes", type=float, default=30)
parser.add_argument("--cores", type=float, default=0.5, help="the CPU for all processes together")
parser.add_argument("--seed", type=int, default=0)
given = parser.parse_args()
if not (given.minutes > 0 and given.cores > 0):
    parser.error("--minutes and --cores must be above 0")

os.environ["GRPC_VERBOSITY"] = "NONE"
pythons = list(filter(None, map(interpreters.find, interpreters.SUPPORTED)))
seconds, readings, began = given.minutes * 60, [], time.monotonic()
row = "{:>8}{:>12}{:>13}{:>9}{:>10}{:>9}".format
print(flatness.RULE, row("seconds", *flatness.Reading._fields, "targets"), sep="\n\n")
with stage.opened() as running:
    churn = Churn(running, pythons, given.seed)
    while time.monotonic() < began + seconds:
        churn.run(min(30, seconds / 30), given.cores)
        readings.append(churn.rest(REST_SECONDS))
        elapsed = round(time.monotonic() - began)
        print(row(elapsed, *readings[-1], running.tally["targets"]), flush=True)
    problems = churn.problems() + flatness.growth(readings)
    load = cpu_seconds() / (time.monotonic() - began)
for what, count in sorted(running.tally.items()):
    print(f"{count:8}  {what}")
print(f"{load:8.2f}  cores", *problems or ["Flat."], sep="\n")
sys.exit(bool(problems))
