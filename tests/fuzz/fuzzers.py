"""Names the fuzzers.

Each is a generator that takes a scratch folder, sets up, and yields a function that runs one case.
That takes a seeded `random.Random`, returns a word for the outcome, and raises on a finding.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fuzzer:
    place: str
    ci_cases: int  # 0 if the seed alone does not decide the input
    native: bool = False


FUZZERS = {
    "walker": Fuzzer("walker:still", 1000, native=True),
    "torn": Fuzzer("walker:changing", 0, native=True),
    "scan": Fuzzer("fake_heap:noise", 300, native=True),
    "real-scan": Fuzzer("real_heaps:damaged", 0, native=True),
    "graph": Fuzzer("heap_graph:graphs", 100, native=True),
    "heap-file": Fuzzer("heap_graph:files", 300, native=True),
    "snapshot": Fuzzer("snapshots:files", 400),
    "agent": Fuzzer("agent_memory:regions", 60),
    "lines": Fuzzer("line_tables:tables", 10_000),
    "options": Fuzzer("parsers:options", 5000),
    "settings": Fuzzer("parsers:settings", 10_000),
    "triggers": Fuzzer("parsers:triggers", 10_000),
}
