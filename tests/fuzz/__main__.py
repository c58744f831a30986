"""`make fuzz`: give damaged input to our own readers, with the C code under ASan and UBSan."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz import sanitizers
from tests.fuzz.fuzzers import FUZZERS

parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
parser.add_argument("--ci", action="store_true", help="the same few cases every time")
parser.add_argument("--seconds", type=float, default=300, help="for each fuzzer")
parser.add_argument("--seed", type=int, default=random.getrandbits(32))
parser.add_argument("--case", type=int, help="run this case alone")
parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="fuzzers at a time")
parser.add_argument("names", nargs="*", default=list(FUZZERS), help=", ".join(FUZZERS))
given = parser.parse_args()
if unknown := set(given.names) - set(FUZZERS):
    parser.error(f"There is no fuzzer {min(unknown)!r}. Use {', '.join(FUZZERS)}.")


def fuzz(name):
    seed, first, end, seconds = given.seed, 0, sys.maxsize, given.seconds
    if given.ci:
        seed, end, seconds = 0, FUZZERS[name].ci_cases, "inf"
    if given.case is not None:
        first, end = given.case, given.case + 1
    if not end:
        return False
    folder = Path(scratch, name)
    folder.mkdir()
    arguments = map(str, (name, seed, first, end, seconds, scratch))
    command = [sys.executable, "-m", "tests.fuzz.worker", *arguments]
    environment = os.environ | {"PYTHONHASHSEED": "0"}
    if FUZZERS[name].native:
        environment |= sanitizers.environment()
    status = subprocess.run(command, env=environment, check=False).returncode
    if status and (last := folder / "case").exists():
        again = f"make fuzz FUZZ='{name} --seed {seed} --case {int(last.read_text())}'"
        print(f"{name} died with status {status}. Repeat: {again}", flush=True)
    return bool(status)


with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(given.jobs) as pool:
    if any(FUZZERS[name].native for name in given.names):
        sanitizers.build(Path(scratch), pool)
    failed = sum(pool.map(fuzz, given.names))
sys.exit(f"Fuzzers that failed: {failed}." if failed else 0)
