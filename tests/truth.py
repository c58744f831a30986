"""Judges stacks sampled from chains.py and reuse.py, whose possible stacks are known."""

import re
from collections import Counter
from dataclasses import dataclass

WAYS = ("plain", "method", "property", "init", "generator", "coroutine", "callback")
SHARES = {"a": 60, "b": 30, "c": 10}
_LINK = re.compile(r"(?<!\w)([abc])_(\d)(?!\w)")


@dataclass(frozen=True)
class Verdict:
    impossible: float  # shares of all samples
    unreadable: float
    points_off: float  # of the chain whose share is furthest from the truth
    leaf_percent: float  # of the samples in a chain


def judge_chains(stacks):
    """`stacks` counts samples by stack, each as text with the root first."""
    impossible = unreadable = leaves = 0
    chains = Counter()
    for stack, count in stacks.items():
        links = _LINK.findall(stack)
        if stack.startswith("<unreadable>"):
            unreadable += count
        elif "main" not in stack or links != [(links[0][0], str(i)) for i in range(len(links))]:
            impossible += count
        elif links:
            chains[links[0][0]] += count
            leaves += count * (len(links) == 8)
    total, inside = sum(stacks.values()), max(chains.total(), 1)
    off = max(abs(100 * chains[letter] / inside - share) for letter, share in SHARES.items())
    return Verdict(impossible / total, unreadable / total, off, 100 * leaves / inside)


def judge_reuse(stacks):
    """Return the samples with a stale name, and how many generated functions were seen."""
    wrong = re.compile(r"\beven\b.*\bodd_|\bodd\b.*\beven_")
    names = {name for stack in stacks for name in re.findall(r"(?:even|odd)_\d+", stack)}
    return sum(count for stack, count in stacks.items() if wrong.search(stack)), len(names)
