"""Writes a path as a programmer would: `app.cache -> ['orders'] -> Order.body`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from ynp.v1 import heap_pb2 as pb
from ynpd.analysis.heap.reading import Reading
from ynpd.profile.heap.model import ROOT

_END_STEPS = 12  # what a long path keeps at each end
_VIA_STEPS = 4
_GAP = "..."
_UNNAMED: dict[int, str] = {pb.HEAP_EDGE_KIND_KEY: "<key>", pb.HEAP_EDGE_KIND_MEMBER: "<member>"}
_DOTTED = (pb.HEAP_NODE_KIND_MODULE, pb.HEAP_NODE_KIND_CLASS)


@dataclass(frozen=True, slots=True)
class Step:
    owner: int
    edge: int
    node: int


class Wording:
    """With `general`, indexes, keys and the numbers of threads are `*`, and frames have no line."""

    def __init__(self, reading: Reading, *, general: bool = False) -> None:
        self._reading = reading
        self._general = general
        self._strings = reading.heap.strings
        self._nodes = reading.heap.nodes
        self._edges = reading.heap.edges

    def is_folded(self, nodes: Any) -> Any:
        """Whether paths leave out a node, or each of an array. graph.h has the same rule."""
        kind = self._edges.kind[self._nodes.via[nodes]]
        cell = (kind == pb.HEAP_EDGE_KIND_VARIABLE) & (
            self._nodes.type[nodes] == self._reading.cell
        )
        return (nodes != ROOT) & (cell | (kind == pb.HEAP_EDGE_KIND_NAMESPACE))

    def step(self, node: int, edge: int | None = None) -> Step:
        """The last step to a node: over this edge, or else on its best path."""
        nodes = self._nodes
        if edge is None:
            owner, edge = int(nodes.parent[node]), int(nodes.via[node])
        else:
            owner = self.source(edge)
        if self.is_folded(owner):
            if nodes.type[owner] == self._reading.cell:
                edge = int(nodes.via[owner])
            owner = int(nodes.parent[owner])
        return Step(owner, edge, node)

    def source(self, edge: int) -> int:
        return int(self._nodes.edges_end.searchsorted(np.uint32(edge), "right"))

    def path(self, node: int, edge: int | None = None) -> pb.HeapPath:
        """The best path to a node, or the best that ends in this edge."""
        if node == ROOT:
            return pb.HeapPath(text=self._title(ROOT))
        last = self.step(node, edge)
        before = self._reading.passes.listed("list_path", last.owner)[::-1]
        before = before[~self.is_folded(before)]
        omitted = max(0, len(before) + 1 - 2 * _END_STEPS)
        if omitted:
            before = np.append(before[:_END_STEPS], before[_END_STEPS + omitted :])
        steps = [*map(self.step, before.tolist()), last]
        parts = [steps[:_END_STEPS], steps[_END_STEPS:]] if omitted else [steps]
        return pb.HeapPath(
            text=f" -> ({omitted:,} more) -> ".join(map(self.text, parts)),
            steps=[
                pb.HeapStep(
                    edge=self._edges.kind.item(step.edge),  # type: ignore[arg-type]
                    label=self._label(step.edge),
                    node=self._reading.node(step.node),
                )
                for step in steps
            ],
            omitted_steps=omitted,
        )

    def via(self, node: int) -> str:
        """The end of the best path from a node's dominator to it."""
        dominator = self._nodes.dominator[node]
        steps: list[Step] = []
        while node > dominator and (len(steps) < _VIA_STEPS or self._nodes.parent[node] == ROOT):
            steps.append(self.step(node))
            node = steps[-1].owner
        text = self.text(reversed(steps))
        return f"{_GAP} -> {text}" if node > dominator else text

    def text(self, steps: Iterable[Step]) -> str:
        pieces: list[str] = []
        for step in steps:
            piece, owner = self._piece(step), self._title(step.owner)
            runs_on = pieces and f" {pieces[-1]}".endswith((f".{owner}", f" {owner}"))
            if runs_on and self._nodes.kind[step.owner] in _DOTTED and piece.startswith(owner):
                pieces[-1] += piece.removeprefix(owner)
            else:
                pieces.append(piece)
        runs = ((piece, len(list(run))) for piece, run in groupby(pieces))
        return " -> ".join(
            f"{piece} ({count} times)" if count > 2 else " -> ".join([piece] * count)
            for piece, count in runs
        )

    def _label(self, edge: int) -> str:
        label = int(self._edges.label[edge])
        is_index = self._edges.kind[edge] == pb.HEAP_EDGE_KIND_ITEM
        return str(label) if is_index else self._strings[label]

    def _title(self, node: int) -> str:
        kind, name = self._nodes.kind[node], self._strings[self._nodes.name[node]]
        if kind == pb.HEAP_NODE_KIND_THREAD:
            return f"<thread {re.sub('[0-9]+', '*', name) if self._general else name}>"
        if kind == pb.HEAP_NODE_KIND_FRAME:
            return re.sub(r":[0-9]+\)$", ")", name) if self._general else name
        if kind == pb.HEAP_NODE_KIND_HOLDER:
            return name or "<root>"
        return name or self._reading.class_names[self._nodes.type[node]][0]

    def _piece(self, step: Step) -> str:
        kind, label = int(self._edges.kind[step.edge]), self._label(step.edge)
        owner = self._title(step.owner)
        in_object = self._nodes.kind[step.owner] < pb.HEAP_NODE_KIND_THREAD
        match kind:
            case pb.HEAP_EDGE_KIND_ITEM | pb.HEAP_EDGE_KIND_VALUE:
                return "[*]" if self._general else f"[{label or _GAP}]"
            case pb.HEAP_EDGE_KIND_KEY | pb.HEAP_EDGE_KIND_MEMBER:
                return _UNNAMED[kind]
            case pb.HEAP_EDGE_KIND_NAMESPACE if in_object:
                return f"{owner}.__dict__"
            case pb.HEAP_EDGE_KIND_VARIABLE if not in_object:
                return f"local {label}"
            case pb.HEAP_EDGE_KIND_VARIABLE:
                class_name, _ = self._reading.class_names[self._nodes.type[step.owner]]
                is_free = class_name == "function"
                return f"closure {label}" if is_free else f"{owner}() -> local {label}"
        if not in_object:
            return label or self._title(step.node)
        if not label:
            return f"{owner}.<{'pointer' if kind == pb.HEAP_EDGE_KIND_GUESSED else 'field'}>"
        return f"{owner}.{label}"
