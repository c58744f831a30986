"""CPU time per tick at 1 kHz, as a ratio to the cheaper peer in the same run."""

from statistics import median

from tests.bench import rig

PEERS = {"3.13": "austin", "3.15": "tachyon"}
BARS = {(0, 0): 0.6, (64, 0): 0.1, (48, 16): 0.15}  # by waiting and waking threads
HZ, SECONDS, ROUNDS = 1000, 4, 3


def measure(profiler, version, threads):
    """Return microseconds per tick, the share of ticks delivered, and that of threads in them."""
    with rig.target(version, "service.py", *threads) as process:
        result = rig.record(profiler, version, process.pid, hz=HZ, seconds=SECONDS)
    ticks = max(sum(n for stack, n in result.stacks.items() if "compute" in stack), 1)
    present = result.stacks.total() / ticks / (1 + sum(threads))
    return 1e6 * result.load * SECONDS / ticks, ticks / (HZ * SECONDS), present


def run():
    for version, peer in PEERS.items():
        for threads, bar in BARS.items():
            rounds = [[measure(p, version, threads) for p in ("ynp", peer)] for _ in range(ROUNDS)]
            costs, delivered, present = zip(*(ours for ours, _ in rounds), strict=True)
            ours, theirs = median(costs), median(theirs[0] for _, theirs in rounds)
            yield (
                ours <= bar * theirs and min(delivered) >= 0.95 and min(present) >= 0.999,
                f"{version}, {threads[0]} waiting and {threads[1]} waking: {ours:.0f} us, "
                f"{peer} {theirs:.0f} us, ratio {ours / theirs:.3f} (bar {bar}); "
                f"{min(delivered):.1%} of ticks (95%), {min(present):.1%} of threads (all)",
            )
