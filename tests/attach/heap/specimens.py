"""Scans tests/targets/specimens.py, and looks things up in the graph."""

import json

from tests.attach.heap.census import Census
from ynp_attach.heap.graph import EdgeKind
from ynp_attach.heap.roots import find_roots
from ynp_attach.heap.scan import scan


class Specimens:
    def __init__(self, process, tmpdir, dict_keys=False):
        self._named, facts = json.loads(process.ready)
        self.facts = {int(address): each for address, each in facts.items()}
        with Census(process, tmpdir).copy() as (copy, runtime):
            roots = find_roots(copy, runtime, process.pid)
            self.graph = scan(copy, runtime, roots, dict_keys=dict_keys)
        self.nodes = {address: n for n, address in enumerate(self.graph.node_address.tolist())}

    def __getitem__(self, name):
        return self.nodes[self._named[name]]

    def reported(self):
        """Yield the node, class, size and referents of each object, as the target gave them."""
        for address, (name, size, referents) in self.facts.items():
            yield self.nodes[address], name, size, {self.nodes[each] for each in referents}

    def class_of(self, node):
        return self.graph.classes[self.graph.node_class[node]]

    def name(self, node):
        return self.graph.strings[self.graph.node_name[node]]

    def edges(self, node):
        """Return (kind, label, target) for each of a node's edges."""
        graph = self.graph
        own = slice(graph.node_edges_end[node - 1] if node else 0, graph.node_edges_end[node])
        columns = (graph.edge_kind, graph.edge_label, graph.edge_target)
        return [
            (EdgeKind(kind), label if kind == EdgeKind.ITEM else graph.strings[label], target)
            for kind, label, target in zip(*(each[own].tolist() for each in columns), strict=True)
        ]

    def labels(self, node, kind):
        return [label for each, label, _ in self.edges(node) if each == kind]

    def follow(self, node, *labels):
        for wanted in labels:
            (node,) = [target for _, label, target in self.edges(node) if label == wanted]
        return node

    def attributes(self, node):
        """Return the names of an object's attributes, wherever it keeps them."""
        holders = [node] + [to for kind, _, to in self.edges(node) if kind == EdgeKind.NAMESPACE]
        return sorted(label for each in holders for label in self.labels(each, EdgeKind.ATTRIBUTE))
