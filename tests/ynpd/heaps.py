"""Makes heaps from Python values, with no process to scan.

    graph = graph_of({"app": {"cache": {"k": Instance("Order", body="x" * 1000)}}})
    save(graph, tmp_path / "one.ynp")

Dicts, lists, tuples and sets are followed, and a value that appears twice is one object.
"""

import sys
import zipfile

import numpy as np
from google.protobuf import json_format

from ynp.v1.heap_pb2 import HeapSummary
from ynp.v1.snapshot_pb2 import SnapshotManifest
from ynp_attach.heap.graph import EdgeKind, Graph, HeapClass, NodeKind
from ynpd.analysis.heap.build import build_heap
from ynpd.profile.heap.members import write_heap


class Node:
    """Any node, with `edges` as (kind, label, value)."""

    def __init__(self, kind, class_name, edges=(), name="", size=0, module="builtins"):
        self.kind, self.class_name, self.module = kind, class_name, module
        self.name, self.size, self.edges = name, size, list(edges)
        self.estimated = False


def _named(kind, values):
    return [(kind, name, value) for name, value in values.items()]


def _namespace(values):
    names = Node(NodeKind.OBJECT, "dict", _named(EdgeKind.ATTRIBUTE, values), size=200)
    return [(EdgeKind.NAMESPACE, "", names)]


def Instance(class_name, /, **attributes):
    edges = _named(EdgeKind.ATTRIBUTE, attributes)
    return Node(NodeKind.OBJECT, class_name, edges, size=48, module="app")


def Extension(class_name, size, *pointers):
    edges = [(EdgeKind.GUESSED, "", value) for value in pointers]
    node = Node(NodeKind.OBJECT, class_name, edges, size=size, module="native")
    node.estimated = True
    return node


def Class(name, /, **attributes):
    return Node(NodeKind.CLASS, "type", _namespace(attributes), name, 1000)


def Closure(name, /, **free):
    cells = {
        variable: Node(
            NodeKind.OBJECT, "cell", [(EdgeKind.INTERNAL, "cell_contents", value)], "", 40
        )
        for variable, value in free.items()
    }
    return Node(NodeKind.FUNCTION, "function", _named(EdgeKind.VARIABLE, cells), name, 150)


def texts(count=500):
    """Distinct strings of 200 letters."""
    return [f"{number:0200}" for number in range(count)]


def _holder(kind, name, held):
    return Node(kind, None, [(EdgeKind.ROOT, "", node) for node in held], name)


def _describe(value, dict_keys):
    if isinstance(value, Node):
        return value
    edges = []
    if isinstance(value, dict):
        for key, item in value.items():
            edges += [(EdgeKind.KEY, "", key), (EdgeKind.VALUE, repr(key) * dict_keys, item)]
    elif isinstance(value, list | tuple):
        edges = [(EdgeKind.ITEM, index, item) for index, item in enumerate(value)]
    elif isinstance(value, set | frozenset):
        edges = [(EdgeKind.MEMBER, "", item) for item in value]
    return Node(NodeKind.OBJECT, type(value).__name__, edges, size=sys.getsizeof(value))


def graph_of(modules, threads=None, *, native=(), garbage=(), dict_keys=False):
    """`modules` is {name: globals}, and `threads` is {name: {function: locals}}."""
    held = [Node(NodeKind.MODULE, "module", _namespace(v), name, 72) for name, v in modules.items()]
    for thread, calls in (threads or {}).items():
        frames = [
            Node(NodeKind.FRAME, None, _named(EdgeKind.VARIABLE, variables), function)
            for function, variables in calls.items()
        ]
        held.append(_holder(NodeKind.THREAD, thread, frames))
    values = [_holder(NodeKind.HOLDER, "<root>", held), *native, *garbage]
    rows = {id(value): row for row, value in enumerate(values)}
    strings, classes, nodes, edges = {"": 0}, {}, [], []
    for row, value in enumerate(values):
        node = _describe(value, dict_keys)
        for kind, label, target in node.edges:
            if rows.setdefault(id(target), len(values)) == len(values):
                values.append(target)
            number = label if kind == EdgeKind.ITEM else strings.setdefault(label, len(strings))
            edges.append((rows[id(target)], kind, number))
        found = node.class_name and HeapClass(node.class_name, node.module, node.estimated)
        nodes.append(
            (
                node.kind,
                classes.setdefault(found, len(classes)) if found else -1,
                strings.setdefault(node.name, len(strings)),
                id(value) if found else 0,
                node.size,
                0,
                0 < row <= len(native),
                len(edges),
            )
        )
    node_columns, edge_columns = np.array(nodes, "i8").T, np.array(edges, "i8").reshape(-1, 3).T
    types = "u1", "i4", "i4", "u8", "i8", "u4", "?", "u4", "i4", "u1", "i4"
    columns = (c.astype(t) for c, t in zip((*node_columns, *edge_columns), types, strict=True))
    return Graph(list(strings), list(classes), *columns, skipped={})


def graph_of_edges(nodes, source, target, seed=0):
    """Objects of random classes and sizes, with edges of random kinds. Node N is at address N."""
    random = np.random.default_rng(seed)
    is_object, edges = np.arange(nodes) > 0, len(source)
    return Graph(
        strings=["", "a", "b"],
        classes=[HeapClass(name, "app", name == "C") for name in "ABC"]
        + [HeapClass("cell", "builtins", False)],
        node_kind=np.where(is_object, NodeKind.OBJECT, NodeKind.HOLDER).astype("u1"),
        node_class=np.where(is_object, random.integers(0, 4, nodes), -1).astype("i4"),
        node_name=np.zeros(nodes, "i4"),
        node_address=np.arange(nodes, dtype="u8"),
        node_size=random.integers(16, 1000, nodes) * is_object,
        node_extra=random.integers(0, 3, nodes, "u4") * is_object,
        node_outside=random.random(nodes) < 0.05,
        node_edges_end=np.bincount(source, minlength=nodes).cumsum().astype("u4"),
        edge_target=target[np.argsort(source, kind="stable")].astype("i4"),
        edge_kind=random.integers(1, len(EdgeKind) + 1, edges, "u1"),
        edge_label=random.integers(0, 3, edges, "i4"),
        skipped={},
    )


def summary_of(heap, **fields):
    """The heap's totals, and made-up facts of its capture."""
    summary = heap.totals
    made_up = {
        "process": {"pid": 4242, "app_name": "app"},
        "time": {"seconds": 1_700_000_000},
        "pause_ns": 12_000_000,
        "attempts": 1,
        "rss_bytes": summary.heap_bytes * 5 // 4,
    }
    summary.MergeFrom(HeapSummary(**made_up | fields))
    return summary


def save(graph, path, **fields):
    """Write a snapshot that holds this heap alone. The fields are those of its summary."""
    heap = build_heap(graph)
    with path.open("wb") as file:
        write_heap(heap, file)
    summary = summary_of(heap, **fields)
    manifest = SnapshotManifest(
        format="ynp",
        version=1,
        app_name=summary.process.app_name,
        create_time=summary.time,
        processes=[summary.process],
        heap=summary,
    )
    with zipfile.ZipFile(path, "a") as zipped:
        text = json_format.MessageToJson(manifest, preserving_proto_field_name=True)
        zipped.writestr("manifest.json", text)
    return path
