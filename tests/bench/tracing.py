"""What tracing costs call-heavy code, beside cProfile in the same process."""

from statistics import median

from tests.bench.allocations import seconds, target
from ynp_attach.agent.records import Kind, TracingPlan

VERSIONS = ("3.8", "3.11", "3.12", "3.13", "3.14t", "3.15")
ROUNDS = 7
FULL, DYNAMIC = TracingPlan(full=True), TracingPlan()


def measure(version):
    """Return the slowdowns of full, dynamic, the time after both, and cProfile."""
    with target(version, Kind.TRACING) as totals:
        totals.run("from traced import call_heavy, timed, timed_with_cprofile")

        def best(timer="timed"):
            return seconds(totals, f"min({timer}(call_heavy) for _ in range(5))")

        before, times = best(), []
        for plan in (FULL, DYNAMIC):
            totals.start(plan)
            times.append(best())
            totals.stop()
        times += [best(), best("timed_with_cprofile")]
        return [time / before for time in times]


def run():
    for version in VERSIONS:
        rounds = [measure(version) for _ in range(ROUNDS)]
        full, dynamic, after, peer = map(median, zip(*rounds, strict=True))
        bar = 1.3 if int(version.split(".")[1].rstrip("t")) >= 12 else peer
        yield full <= peer, f"{version}, full: {full:.2f} times, cProfile {peer:.2f} (the bar)"
        yield dynamic <= bar, f"{version}, dynamic: {dynamic:.2f} times (bar {bar:.2f})"
        yield after <= 1.02, f"{version}, after stopping: {after:.3f} times (bar 1.02)"
