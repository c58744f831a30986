"""Lays a trie of stacks out as the rows of a tree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ynpd.profile.stacks import NO_PARENT, Amounts, Indexes, Stacks


@dataclass(frozen=True, eq=False)
class Outline:
    """Rows, depth first."""

    node: Indexes
    parent: Indexes  # a row
    depth: Amounts
    total_rows: int  # before the limit


def outline(nodes: Stacks, totals: Sequence[Amounts], limit: int) -> Outline:
    """Of the nodes with any total, take all or the largest `limit`. The first total leads."""
    # A caller has no less of anything than its callee and a lower depth, so it sorts first.
    depths = nodes.path_sums(np.ones(len(nodes), np.int64)) - 1
    seen = np.flatnonzero(np.bitwise_or.reduce(totals))
    keys: list[Indexes | Amounts] = [nodes.function, depths, *(-each for each in reversed(totals))]
    kept = seen[np.lexsort([key[seen] for key in keys])][: limit or None].astype(np.int32)
    row_of = _row_numbers(nodes, kept)
    order = kept[np.argsort(row_of[kept])]
    return Outline(order, row_of[nodes.parent[order]], depths[order], len(seen))


def by_function(stacks: Stacks) -> tuple[Stacks, Indexes]:
    """Merge the stacks that differ only in lines. `interned` would pay for each level of depth."""
    numbers: dict[int, int] = {}
    moved = [NO_PARENT] * (len(stacks) + 1)
    calls = zip(stacks.parent.tolist(), stacks.function.tolist(), strict=True)
    for stack, (caller, function) in enumerate(calls):
        moved[stack] = numbers.setdefault(moved[caller] << 32 | function, len(numbers))
    keys = np.fromiter(numbers, np.int64)
    parents, functions = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    return Stacks(parents, functions, np.zeros_like(parents)), np.array(moved[:-1], np.int32)


def _row_numbers(nodes: Stacks, kept: Indexes) -> Indexes:
    """Number the kept nodes depth first, the callees of each in the order given.

    The extra last entry is where NO_PARENT points, and maps it to itself.
    """
    is_kept = np.zeros(len(nodes), np.int64)
    is_kept[kept] = 1
    sizes = nodes.subtree_sums(is_kept)[kept]
    # A row follows its caller's, and the subtrees of the callees that come before it.
    by_caller = np.argsort(nodes.parent[kept], kind="stable")
    kept, sizes = kept[by_caller], sizes[by_caller]
    before = np.cumsum(sizes) - sizes
    eldest = np.diff(nodes.parent[kept], prepend=NO_PARENT - 1) != 0
    past_caller = np.zeros(len(nodes), np.int64)
    past_caller[kept] = 1 + before - np.maximum.accumulate(before * eldest)
    return np.append(nodes.path_sums(past_caller) - 1, NO_PARENT).astype(np.int32)
