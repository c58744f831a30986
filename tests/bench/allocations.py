"""What recording allocations and exceptions costs a target, and how good the estimates are."""

import contextlib
import subprocess
import sys
from statistics import median

from tests import interpreters
from tests.attach.agent.totals import Totals
from tests.bench import rig
from ynp_attach.agent.records import AllocationsPlan, ExceptionsPlan, Kind

# The peers are installed for the interpreter that runs this.
OWN = f"3.{sys.version_info.minor}"
VERSIONS = dict.fromkeys([OWN, "3.13", "3.14t"])
ROUNDS = 9
SAMPLED = AllocationsPlan(each=1000)


@contextlib.contextmanager
def target(version, kind):
    with contextlib.ExitStack() as stack:

        def launch(script, *args, python, **options):
            command = [python.path, rig.TARGETS / script, *map(str, args)]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen(command, **pipes | options))
            stack.callback(process.kill)
            process.ready = process.stdout.readline()
            return process

        path = sys.executable if version == OWN else rig.interpreter(version)
        totals = Totals(launch, interpreters.Interpreter(version, path), kind, "workloads")
        stack.callback(totals.link.close)
        yield totals


def seconds(totals, expression):
    print(f"print({expression})", file=totals.process.stdin, flush=True)
    answer, _done = totals.process.stdout.readline(), totals.process.stdout.readline()
    return float(answer)


def slowdown(totals, plan, work, rounds=ROUNDS):
    ratios = []
    for _ in range(rounds):
        without = seconds(totals, f"timed({work})")
        totals.start(plan)
        ratios.append(seconds(totals, f"timed({work})") / without)
        totals.stop()
    return median(ratios)


def left_behind(version, kind, plan, work):
    """Each round has a new process, so that its first time is from before any recording."""
    ratios = []
    for _ in range(ROUNDS):
        with target(version, kind) as totals:
            best = f"min(timed({work}) for _ in range(3))"
            before = seconds(totals, best)
            totals.start(plan)
            totals.run(f"{work}()")
            totals.stop()
            ratios.append(seconds(totals, best) / before)
    return median(ratios)


def recorded_bytes(totals, plan):
    before = sum(amounts[1] for amounts in totals.drain().values())
    totals.start(plan)
    totals.run("for _ in range(4): allocate()")
    totals.stop()
    return sum(amounts[1] for amounts in totals.drain().values()) - before


def allocations(version):
    with target(version, Kind.ALLOCATIONS) as totals:
        cost = slowdown(totals, SAMPLED, "allocate")
        exact, counting = AllocationsPlan(each=1), AllocationsPlan(count_only=True)
        others = {
            "each=1": slowdown(totals, exact, "allocate", 3),
            "counts only": slowdown(totals, counting, "allocate", 3),
        }
        truth = recorded_bytes(totals, counting)
        error = max(abs(recorded_bytes(totals, SAMPLED) / truth - 1) for _ in range(5))
        for peer in ("tracemalloc", "memray") if version == OWN else ():
            others[peer] = seconds(totals, f"under_{peer}(allocate) / timed(allocate)")
    listed = ", ".join(f"{name} {ratio:.2f}" for name, ratio in others.items())
    yield cost <= 1.25, f"{version}, each=1000: {cost:.2f} times (bar 1.25); {listed}"
    yield error <= 0.1, f"{version}, each=1000: bytes off by {error:.1%} at worst (bar 10%)"
    after = left_behind(version, Kind.ALLOCATIONS, SAMPLED, "allocate")
    yield after <= 1.02, f"{version}, after allocations: {after:.3f} times (bar 1.02)"


def exceptions(version):
    with target(version, Kind.EXCEPTIONS) as totals:
        quiet, loud = (slowdown(totals, ExceptionsPlan(), w, 5) for w in ("compute", "raise_often"))
    after = left_behind(version, Kind.EXCEPTIONS, ExceptionsPlan(), "compute")
    yield (
        after <= 1.02,
        f"{version}, exceptions: {quiet:.2f} times with none, {loud:.2f} with nothing else; "
        f"afterwards {after:.3f} (bar 1.02)",
    )


def run():
    for version in VERSIONS:
        yield from allocations(version)
        yield from exceptions(version)
