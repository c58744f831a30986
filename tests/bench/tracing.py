"""What tracing costs call-heavy code, beside cProfile in the same process."""

from tests.bench import rig, twins
from tests.bench.twins import FINE, ROUGH
from ynp_attach.agent.records import Kind, TracingPlan

VERSIONS = ("3.8", "3.11", "3.12", "3.13", "3.14t", "3.15")
PLANS = {"full": TracingPlan(full=True), "dynamic": TracingPlan()}
WORK = "call_heavy"


def measure(pair):
    pair.calibrate(WORK, FINE)
    pair.load()
    figures = {}
    for name, plan in PLANS.items():
        with pair.recording(Kind.TRACING, plan):
            figures[name] = pair.slowdown(WORK, ROUGH)
    figures["after"] = pair.slowdown(WORK, FINE)
    figures["cProfile"] = pair.slowdown(WORK, ROUGH, "timed_with_cprofile")
    return figures


def run():
    for version in VERSIONS:
        figures = twins.over_pairs(rig.interpreter(version), "traced", measure)
        full, dynamic, peer = figures["full"], figures["dynamic"], figures["cProfile"]
        bar = 1.3 if int(version.split(".")[1].rstrip("t")) >= 12 else peer.mean
        yield (
            full.mean <= peer.mean,
            f"{version}, full: {full:.2f} times, cProfile {peer:.2f} (the bar)",
        )
        yield dynamic.mean <= bar, f"{version}, dynamic: {dynamic:.2f} times (bar {bar:.2f})"
        yield twins.after_stopping(version, figures["after"])
