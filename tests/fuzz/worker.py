"""Runs the cases of one fuzzer, in a process that a sanitizer or a hang may end."""

import faulthandler
import pkgutil
import random
import sys
import time
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from tests.fuzz import sanitizers
from tests.fuzz.fuzzers import FUZZERS

_HANG_SECONDS = 300


def work(name, seed, numbers, seconds, scratch):
    """Return the number of findings. Those raised at one line are one."""
    if FUZZERS[name].native:
        sanitizers.use(scratch)
    warnings.simplefilter("error", RuntimeWarning)  # NumPy's overflows
    prepare = contextmanager(pkgutil.resolve_name(f"tests.fuzz.{FUZZERS[name].place}"))
    outcomes, findings, current = Counter(), set(), scratch / name / "case"
    with prepare(scratch / name) as case, current.open("wb", buffering=0) as note:
        started = time.monotonic()
        for number in numbers:
            note.seek(0)
            note.write(b"%20d" % number)
            faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True)
            try:
                outcomes[case(random.Random(f"{seed} {number}"))] += 1
            except Exception as error:
                outcomes["FAILED"] += 1
                where = traceback.extract_tb(error.__traceback__)[-1][:2]
                if where not in findings:
                    findings.add(where)
                    again = f"make fuzz FUZZ='{name} --seed {seed} --case {number}'"
                    print(f"{traceback.format_exc()}Repeat: {again}", flush=True)
            if time.monotonic() - started > seconds:
                break
    current.unlink()
    tally = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()))
    print(f"{name}, seed {seed}, {time.monotonic() - started:.0f} s: {tally}", flush=True)
    return len(findings)


if __name__ == "__main__":
    name, seed, first, end, seconds, scratch = sys.argv[1:]
    sys.exit(bool(work(name, seed, range(int(first), int(end)), float(seconds), Path(scratch))))
