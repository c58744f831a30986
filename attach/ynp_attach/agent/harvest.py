"""Reads what has changed in an agent's names and trees, and frees the blocks that are done."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ynp_attach.agent.records import AMOUNTS, Kind, Rows
from ynp_attach.agent.region import Region, constants
from ynp_attach.agent.text import decode
from ynp_attach.records import NO_PARENT, FrameKind, Function

MAX_STACKS = 4_000_000
MAX_NAMES = 1 << 17  # more than the agent has room for

# In the order of enum ynp_agent_marker.
_MARKERS = [
    Function(name, kind=FrameKind.MARKER)
    for name in ("<no Python frame>", "<truncated>", "<out of room>")
]
_NAME = struct.Struct("<Iii")  # struct ynp_name
_NODES = constants.YNP_BLOCK_NODES
_NODE = [
    ("parent", "<i4"),
    ("name", "<u4"),
    ("line", "<i4"),
    ("flags", "<u4"),
    ("amounts", "<i8", 4),
]
_BLOCK = np.dtype(
    [
        *((name, "<u4") for name in ("state", "kind", "ordinal", "count")),
        *(("tree", "<u8"), ("pthread", "<u8"), ("tid", "<i4"), ("unused", "V28")),
        ("nodes", _NODE, _NODES),
    ]
)
_CHUNK = 64  # blocks that are compared at a time, which fit in the cache
_KINDS = {kind.value: kind for kind in FrameKind}


class Names:
    """The agent's log of names, and our own numbering of the stacks that are made of them."""

    def __init__(self, region: Region) -> None:
        self._region = region
        self._read = 0
        self.count = len(_MARKERS)
        self._functions = list(_MARKERS)
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._stacks: list[tuple[int, int, int]] = []

    def read(self) -> None:
        data = self._region.part("names")[self._read : self._region.header.names_written]
        at = 0
        while at + _NAME.size <= len(data) and self.count < MAX_NAMES:
            size, kind, line = _NAME.unpack_from(data, at)
            text = decode(data[at + _NAME.size : at + size])
            name, module, file, *_ = *text.split("\0", 3), "", ""
            kind = _KINDS.get(kind, FrameKind.MARKER)
            self._functions.append(Function(name, module, file, line, kind))
            self.count += 1
            at += max(size, _NAME.size)
        self._read += at

    def stack(self, parent: int, name: int, line: int) -> int:
        key = parent, name, line
        if key not in self._numbers:
            if name >= self.count or len(self._numbers) >= MAX_STACKS:
                key = NO_PARENT, constants.YNP_NAME_NO_ROOM, 0
            if key not in self._numbers:
                self._numbers[key] = len(self._numbers)
                self._stacks.append(key)
        return self._numbers[key]

    def take_news(self) -> tuple[list[Function], list[tuple[int, int, int]]]:
        news = self._functions, self._stacks
        self._functions, self._stacks = [], []
        return news


@dataclass(slots=True)
class _Tree:
    thread: int
    stacks: list[int] = field(default_factory=list)  # by node


class Trees:
    def __init__(self, region: Region, names: Names, thread: Callable[[int, int], int]) -> None:
        """`thread` numbers a thread, given its tid in the target's namespace and its pthread."""
        self._region, self._names, self._thread = region, names, thread
        self._blocks = np.frombuffer(region.part("blocks"), _BLOCK)
        self._trees: dict[int, _Tree] = {}
        # By block. NumPy leaves zeros unbacked until they are written.
        count = len(self._blocks)
        self._known = np.zeros(count, np.int64)
        self._tree_of: dict[int, int] = {}
        self._thread_of = np.zeros(count, np.int32)
        self._stack_of = np.zeros((count, _NODES), np.int32)
        self._seen = np.zeros(count, _BLOCK)

    def read(self) -> tuple[dict[Kind, Rows], frozenset[int]]:
        """Return the changes, and the functions that are newly marked as dropped."""
        header = self._region.header
        # In this order, a finished block has all its nodes and amounts, all the blocks of its tree
        # are in use, and each node has its name.
        finished = np.flatnonzero(
            self._blocks["state"][: header.blocks_used] == constants.YNP_FINISHED
        )
        used = self._changed(min(header.blocks_used, len(self._blocks)))
        counts = np.minimum(self._blocks["count"][used], _NODES)
        blocks = self._blocks.take(used)
        self._names.read()
        order = np.lexsort((blocks["ordinal"], blocks["tree"]))
        for at in order[(counts > self._known[used])[order]].tolist():
            self._learn(int(used[at]), blocks[at], int(counts[at]))

        known = np.arange(_NODES) < self._known[used, None]
        nodes = blocks["nodes"]
        # What is kept lacks the nodes that are not learned yet, so that they differ next time.
        blocks["count"], nodes["amounts"][~known] = self._known[used], 0
        nodes["flags"][~known] = 0
        new_flags = nodes["flags"] & ~self._seen["nodes"]["flags"][used]
        changes = nodes["amounts"] - self._seen["nodes"]["amounts"][used]
        _words(self._seen)[used] = _words(blocks)
        rows = self._rows(used, blocks["kind"], changes)
        flagged = nodes["name"][new_flags & constants.YNP_DROPPED != 0]
        dropped = frozenset(flagged[flagged < self._names.count].tolist())
        for block in finished.tolist():
            self._free(block)
        return rows, dropped

    def _changed(self, count: int) -> NDArray[np.intp]:
        changed = self._blocks["state"][:count] != constants.YNP_FREE
        now, before = _words(self._blocks)[:count], _words(self._seen)[:count]
        for start in range(0, count, _CHUNK):
            part = slice(start, start + _CHUNK)
            if changed[part].any():
                changed[part] &= (now[part] != before[part]).any(axis=1)
        return np.flatnonzero(changed)

    def _learn(self, number: int, block: np.void, count: int) -> None:
        serial, known = int(block["tree"]), int(self._known[number])
        tree = self._trees.get(serial)
        if int(block["ordinal"]) * _NODES + known != (len(tree.stacks) if tree else 0):
            return  # the block before it was filled after we had looked
        if self._tree_of.get(number, serial) != serial:
            return
        if not tree:
            tree = self._trees[serial] = _Tree(
                self._thread(int(block["tid"]), int(block["pthread"]))
            )
        if not known:
            self._tree_of[number], self._thread_of[number] = serial, tree.thread
        stacks, stack = tree.stacks, self._names.stack
        for parent, name, line in block["nodes"][["parent", "name", "line"]][known:count].tolist():
            stacks.append(
                stack(stacks[parent] if 0 <= parent < len(stacks) else NO_PARENT, name, line)
            )
        self._stack_of[number, known:count] = stacks[known - count :]
        self._known[number] = count

    def _rows(
        self, used: NDArray[np.intp], kinds: NDArray[np.uint32], changes: NDArray[np.int64]
    ) -> dict[Kind, Rows]:
        places, nodes = np.nonzero(changes.any(axis=2))
        rows = {}
        for kind, columns in AMOUNTS.items():
            mine = kinds[places] == kind
            if mine.any():
                at, node = places[mine], nodes[mine]
                amounts = changes[at, node, : len(columns)]
                rows[kind] = Rows(
                    self._thread_of[used[at]], self._stack_of[used[at], node], amounts
                )
        return rows

    def _free(self, number: int) -> None:
        if (serial := self._tree_of.pop(number, None)) is not None:
            self._trees.pop(serial, None)  # a tree grows no more once a block of it is finished
        self._known[number] = _words(self._seen)[number] = 0
        self._blocks["state"][number] = constants.YNP_FREE


def _words(blocks: NDArray[np.void]) -> NDArray[np.uint64]:
    """NumPy compares and copies plain rows many times faster than records."""
    return blocks.view(np.uint64).reshape(len(blocks), _BLOCK.itemsize // 8)
