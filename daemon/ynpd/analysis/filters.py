"""Collapses each run of filtered frames into its first one. No time is added or lost."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ynp.v1 import common_pb2
from ynp.v1.view_pb2 import FilterRule
from ynpd.analysis.patterns import SETS, split_patterns
from ynpd.profile.agent_runs import Traced
from ynpd.profile.errors import BadRequest
from ynpd.profile.model import Function, Samples
from ynpd.profile.stacks import NO_PARENT, Indexes, Mask, Stacks

MAX_PATTERNS = 10_000


def filtered(samples: Samples, rules: Sequence[FilterRule]) -> Samples:
    if not rules:
        return samples
    stacks, judge = samples.stacks, Judge(rules)
    hidden = np.array([judge.hides(function) for function in samples.functions], np.bool_)
    is_root = stacks.parent == NO_PARENT
    # A function written in C belongs to the code that called it.
    kinds = np.array([function.kind for function in samples.functions], np.int32)[stacks.function]
    in_c = (kinds == common_pb2.FRAME_KIND_BUILTIN) & ~is_root
    inside = hidden[stacks.function][_absorbers(stacks.parent, in_c)]
    absorbed = inside & inside[stacks.parent] & ~is_root

    # A function can be a root, which is never marked, and be opaque elsewhere.
    functions = dict.fromkeys(samples.functions)
    marked = np.flatnonzero(inside & ~absorbed & ~is_root)
    opaque = {
        index: replace(samples.functions[index], opaque=True)
        for index in np.unique(stacks.function[marked]).tolist()
    }
    numbers = {f: n for n, f in enumerate(functions | dict.fromkeys(opaque.values()))}
    as_is = np.array([numbers[function] for function in samples.functions], np.int32)
    as_opaque = as_is.copy()
    as_opaque[list(opaque)] = [numbers[function] for function in opaque.values()]
    function = as_is[stacks.function]
    function[marked] = as_opaque[stacks.function[marked]]

    kept = np.flatnonzero(~absorbed)
    moved = (np.cumsum(~absorbed) - 1).astype(np.int32)[_absorbers(stacks.parent, absorbed)]
    parent = np.where(is_root[kept], np.int32(NO_PARENT), moved[stacks.parent[kept]])
    merged, merged_as = Stacks(parent, function[kept], stacks.line[kept]).interned()
    runs = samples.runs
    if isinstance(runs, Traced):
        # An opaque frame takes the time of filtered calls, not their count.
        own = ~absorbed[runs.stack]
        runs = replace(runs, wall_calls=runs.wall_calls * own, cpu_calls=runs.cpu_calls * own)
    runs = replace(runs, stack=merged_as[moved][runs.stack])
    return replace(samples, functions=tuple(numbers), stacks=merged, runs=runs)


def _absorbers(parent: Indexes, absorbed: Mask) -> Indexes:
    """For each stack, the nearest one at or outside it that is not absorbed."""
    nearest = np.where(absorbed, parent, np.arange(len(parent), dtype=np.int32))
    while not np.array_equal(further := nearest[nearest], nearest):
        nearest = further
    return nearest


class Judge:
    """Tells which functions the rules filter. There must be a rule."""

    def __init__(self, rules: Sequence[FilterRule]) -> None:
        self._hide_the_rest = rules[0].include
        self._verdicts: dict[str, tuple[int, bool]] = {}  # the last rule's place, and if it hides
        for place, rule in enumerate(rules):
            for pattern in split_patterns(rule.patterns):
                self._verdicts[pattern] = place, not rule.include
        if len(self._verdicts) > MAX_PATTERNS:
            raise BadRequest(f"There are more than {MAX_PATTERNS:,} patterns.", "Use fewer.")
        self._sets = [name for name in SETS if name in self._verdicts]
        self._longest = max(pattern.count(".") + 1 for pattern in self._verdicts)

    def hides(self, function: Function) -> bool:
        if function.kind != common_pb2.FRAME_KIND_PYTHON:
            return False
        parts = function.full_name.split(".", self._longest)
        matches = [".".join(parts[: end + 1]) for end in range(len(parts))]
        matches += [name for name in self._sets if SETS[name](function.file)]
        verdicts = (self._verdicts[match] for match in matches if match in self._verdicts)
        return max(verdicts, default=(0, self._hide_the_rest))[1]
