"""What recording allocations and exceptions costs a target, and how good the estimates are."""

import sys
from functools import partial

from tests.bench import rig, twins
from tests.bench.twins import FINE, ROUGH
from ynp_attach.agent.records import AMOUNTS, AllocationsPlan, ExceptionsPlan, Kind

# The peers are installed for the interpreter that runs this.
OWN = f"3.{sys.version_info.minor}"
VERSIONS = dict.fromkeys([OWN, "3.13", "3.14t"])
PEERS = ("tracemalloc", "memray")
SAMPLED, COUNTING = AllocationsPlan(each=1000), AllocationsPlan(count_only=True)
OTHER_PLANS = {"each=1": AllocationsPlan(each=1), "counts only": COUNTING}


def recorded_bytes(pair, plan):
    pair.link.drain()
    with pair.recording(Kind.ALLOCATIONS, plan):
        pair.target.run("for _ in range(160): allocate()")
    amounts = pair.link.drain().rows[Kind.ALLOCATIONS].amounts
    return int(amounts[:, AMOUNTS[Kind.ALLOCATIONS].index("bytes")].sum())


def measure_allocations(peers, errors, pair):
    pair.calibrate("allocate", FINE)
    pair.load()
    with pair.recording(Kind.ALLOCATIONS, SAMPLED):
        figures = {"each=1000": pair.slowdown("allocate", FINE)}
    for name, plan in OTHER_PLANS.items():
        with pair.recording(Kind.ALLOCATIONS, plan):
            figures[name] = pair.slowdown("allocate", ROUGH)
    figures["after"] = pair.slowdown("allocate", FINE)
    errors.append(abs(recorded_bytes(pair, SAMPLED) / recorded_bytes(pair, COUNTING) - 1))
    return figures | {peer: pair.slowdown("allocate", ROUGH, f"under_{peer}") for peer in peers}


def allocations(version, python):
    errors = []
    measure = partial(measure_allocations, PEERS if version == OWN else (), errors)
    figures = twins.over_pairs(python, "workloads", measure)
    cost, after, error = figures.pop("each=1000"), figures.pop("after"), max(errors)
    listed = ", ".join(f"{name} {figure:.2f}" for name, figure in figures.items())
    yield cost.mean <= 1.25, f"{version}, each=1000: {cost:.2f} times (bar 1.25); {listed}"
    yield error <= 0.1, f"{version}, each=1000: bytes off by {error:.1%} at worst (bar 10%)"
    yield twins.after_stopping(version, after)


def measure_exceptions(pair):
    pair.calibrate("raise_often", ROUGH)
    pair.calibrate("compute", FINE)
    pair.load()
    with pair.recording(Kind.EXCEPTIONS, ExceptionsPlan()):
        figures = {work: pair.slowdown(work, ROUGH) for work in ("compute", "raise_often")}
    return figures | {"after": pair.slowdown("compute", FINE)}


def exceptions(version, python):
    quiet, loud, after = twins.over_pairs(python, "workloads", measure_exceptions).values()
    costs = f"{version}, exceptions: {quiet:.2f} times with none, {loud:.2f} with nothing else"
    return twins.after_stopping(costs, after)


def run():
    for version in VERSIONS:
        python = sys.executable if version == OWN else rig.interpreter(version)
        yield from allocations(version, python)
        yield exceptions(version, python)
