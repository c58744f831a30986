"""Runs the benchmarks named on the command line, or all. Exits 1 if a bar is missed."""

import importlib
import os
import pkgutil
import sys
from pathlib import Path

NOT_BENCHMARKS = {"__main__", "rig", "twins"}


def main(wanted):
    known = [m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)])]
    known = [name for name in known if name not in NOT_BENCHMARKS]
    if unknown := set(wanted) - set(known):
        sys.exit(f"No benchmark {', '.join(unknown)}. There are: {', '.join(known)}.")
    os.environ["YNP_ADDRESS"] = "embedded"  # a running service would do the work uncounted
    missed = 0
    for name in wanted or known:
        for held, figure in importlib.import_module(f"tests.bench.{name}").run():
            print("ok  " if held else "MISS", f"{name}: {figure}", flush=True)
            missed += not held
    return bool(missed)


sys.exit(main(sys.argv[1:]))
