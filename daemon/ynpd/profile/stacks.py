"""The trie of stacks, and sums over it that cost the same however deep it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

NO_PARENT = -1

Indexes = NDArray[np.int32]
Amounts = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Stacks:
    """A stack is its innermost frame and the stack that called it. Parents come before children."""

    parent: Indexes
    function: Indexes
    line: Indexes

    def __len__(self) -> int:
        return len(self.parent)

    def subtree_sums(self, values: Amounts) -> Amounts:
        """Add to each stack's value those of all the stacks that extend it."""
        sums = values.copy()
        for nodes, ancestors in self._leaps():
            np.add.at(sums, ancestors, sums[nodes])
        return sums

    def path_sums(self, values: Amounts) -> Amounts:
        """Add to each stack's value those of all the stacks that it extends."""
        sums = values.copy()
        for nodes, ancestors in self._leaps():
            sums[nodes] += sums[ancestors]
        return sums

    @cached_property
    def outermost(self) -> Mask:
        """Whether each stack's innermost function appears nowhere further out on it."""
        size = self.subtree_sums(np.ones(len(self), np.int64))
        # In depth-first order a subtree is an interval. Give each function its own stretch of the
        # axis: a call is then recursive if an interval that began earlier has not ended.
        start = self._depth_first_positions(size) + self.function * np.int64(len(self))
        order = np.argsort(start)
        reach = np.maximum.accumulate((start + size)[order])
        outermost = np.ones(len(self), np.bool_)
        outermost[order[1:]] = start[order[1:]] >= reach[:-1]
        return outermost

    def distinct_frames(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return one stack for each distinct innermost frame, and each stack's place among them."""
        keys = self.function.astype(np.int64) << 32 | self.line.view(np.uint32)
        _, examples, places = np.unique(keys, return_index=True, return_inverse=True)
        return examples, places

    def interned(self) -> tuple["Stacks", Indexes]:
        """Merge equal stacks. Also return the new index of each old one."""
        frames, frame = self.distinct_frames()
        depth = self.path_sums(np.ones(len(self), np.int64))
        levels = np.split(np.argsort(depth), np.cumsum(np.bincount(depth))[:-1])
        # The extra last entry is where NO_PARENT points, and maps it to itself.
        moved = np.full(len(self) + 1, NO_PARENT, np.int64)
        originals, count = [], 0
        for level in levels:
            keys = moved[self.parent[level]] * len(frames) + frame[level]
            _, first, rank = np.unique(keys, return_index=True, return_inverse=True)
            moved[level] = count + rank
            originals.append(level[first])
            count += len(first)
        return self._take(np.concatenate(originals), moved.astype(np.int32))

    def pruned(self, used: Indexes) -> tuple["Stacks", Indexes]:
        """Keep the `used` stacks and their callers. Also return the new index of each kept one."""
        marks = np.zeros(len(self), np.int64)
        marks[used] = 1
        kept = np.flatnonzero(self.subtree_sums(marks))
        moved = np.full(len(self) + 1, NO_PARENT, np.int32)
        moved[kept] = np.arange(len(kept))
        return self._take(kept, moved)

    def _take(self, kept: NDArray[np.intp], moved: Indexes) -> tuple["Stacks", Indexes]:
        return Stacks(moved[self.parent[kept]], self.function[kept], self.line[kept]), moved[:-1]

    def _leaps(self) -> Iterator[tuple[NDArray[np.intp], Indexes]]:
        """Yield the stacks that have an ancestor 1, 2, 4, ... frames out, with that ancestor."""
        ancestor = self.parent.copy()
        nodes = np.flatnonzero(ancestor != NO_PARENT)
        while len(nodes):
            ancestors = ancestor[nodes]
            yield nodes, ancestors
            ancestor[nodes] = further = ancestor[ancestors]
            nodes = nodes[further != NO_PARENT]

    def _depth_first_positions(self, size: Amounts) -> Amounts:
        order = np.argsort(self.parent, kind="stable")
        before = np.cumsum(size[order]) - size[order]
        eldest = np.diff(self.parent[order], prepend=NO_PARENT - 1) != 0
        past_parent = np.empty(len(self), np.int64)
        past_parent[order] = 1 + before - np.maximum.accumulate(before * eldest)
        return self.path_sums(past_parent) - 1


def frames_outward(parent: list[int], stack: int) -> Iterator[int]:
    """Yield a stack and each of its callers, given `Stacks.parent` as a list."""
    while stack != NO_PARENT:
        yield stack
        stack = parent[stack]


def sum_by(groups: Indexes, values: Amounts, size: int) -> Amounts:
    """Add up values by group. `np.bincount` would round them to floats."""
    sums = np.zeros(size, np.int64)
    np.add.at(sums, groups, values)
    return sums
