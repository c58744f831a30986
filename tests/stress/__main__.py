"""`make stress`: load the agent, record and detach, over and over, and check the targets."""

import argparse
import sys

from tests import interpreters
from tests.stress.rounds import stress

parser = argparse.ArgumentParser(prog="python -m tests.stress", description=__doc__)
parser.add_argument("--rounds", type=int, default=1000)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--kill-every", type=int, default=50, help="rounds between kills of the daemon")
parser.add_argument("--jobs", type=int, default=2, help="interpreters at a time")
parser.add_argument("pythons", nargs="*", default=interpreters.SUPPORTED)
given = parser.parse_args()

if missing := [name for name in given.pythons if not interpreters.find(name)]:
    sys.exit(f"Python {', '.join(missing)} is not installed. Run `make tools`, or name others.")
pythons = [interpreters.find(name) for name in given.pythons]
tally, problems = stress(pythons, given.rounds, given.seed, given.kill_every, given.jobs)
for what, count in tally.items():
    print(f"{count:6}  {what}")
print(*problems or ["No problems."], sep="\n")
sys.exit(bool(problems))
