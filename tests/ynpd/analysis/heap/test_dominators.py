"""Dominators, and what follows from them, agree with networkx on seeded random graphs."""

import networkx
import numpy as np
import pytest

from tests.ynpd.heaps import graph_of_edges
from ynp.v1 import heap_pb2 as pb
from ynpd.analysis.heap import views
from ynpd.analysis.heap.build import build_heap


def random_graph(seed):
    random = np.random.default_rng(seed)
    nodes = int(random.integers(2, 400))
    source = random.integers(0, nodes, int(nodes * random.uniform(0.5, 3)))
    reach = random.choice([3, 10, nodes])  # short edges make deep trees
    target = np.clip(source + random.integers(-reach, reach + 1, len(source)), 1, nodes - 1)
    if seed % 2:
        later = np.arange(1, nodes)
        earlier = np.maximum(0, later - random.integers(1, reach + 1, nodes - 1))
        source, target = np.append(source, earlier), np.append(target, later)
    return graph_of_edges(nodes, source, target, seed)


def edges_of(ends, *columns):
    source = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0).astype(int))
    return list(zip(source.tolist(), *(column.tolist() for column in columns), strict=True))


@pytest.mark.parametrize("seed", range(60))
def test_they_agree_with_networkx(seed):
    graph = random_graph(seed)
    heap = build_heap(graph)
    nodes, edges = heap.nodes, heap.edges
    stored = edges_of(nodes.edges_end, edges.target, edges.kind, edges.label)
    reference = networkx.DiGraph([edge[:2] for edge in stored])
    expected = networkx.immediate_dominators(reference, 0) | {0: 0}
    assert dict(enumerate(nodes.dominator.tolist())) == expected

    # A node's address is its number in the graph.
    old = nodes.address.tolist()
    added = {node for node in range(1, len(nodes)) if not old[node]}
    kept = [(old[a], old[b], *rest) for a, b, *rest in stored if not {a, b} & added]
    scanned = edges_of(graph.node_edges_end, graph.edge_target, graph.edge_kind, graph.edge_label)
    assert sorted(kept) == sorted(scanned)

    tree = networkx.DiGraph((above, node) for node, above in expected.items() if node)
    below = {}
    for node in networkx.dfs_postorder_nodes(tree, 0):
        below[node] = {node}.union(*(below[child] for child in tree[node]))
    sizes = (graph.node_size + graph.node_extra)[old].tolist()

    def size(held):
        return sum(map(sizes.__getitem__, held))

    rows = views.dominators(heap, heap.totals, pb.GetDominatorsRequest(limit=1000)).rows
    assert {row.node.id: row.node.retained_bytes for row in rows} == {
        node: size(held) for node, held in below.items()
    }
    for row in views.classes(heap, heap.totals, pb.GetClassesRequest()).rows:
        members = [each.node.id for each in rows if each.node.class_name == row.name]
        assert row.count == len(members)
        assert row.retained_bytes == size(set().union(*(below[node] for node in members)))


@pytest.mark.parametrize("seed", range(12))
def test_retainers_are_reachable_and_count_nothing_twice(seed):
    heap = build_heap(random_graph(seed))
    reference = networkx.DiGraph(edges_of(heap.nodes.edges_end, heap.edges.target))
    retainers = views.paths(heap, heap.totals, pb.GetPathsRequest(limit=1000)).rows
    assert sum(row.retained_bytes for row in retainers) <= heap.totals.heap_bytes
    assert {row.path.steps[-1].node.id for row in retainers} <= networkx.descendants(reference, 0)


@pytest.mark.parametrize("seed", range(0, 40, 2))
def test_the_holders_take_no_more_than_they_must(seed):
    graph = random_graph(seed)
    heap = build_heap(graph)
    held = {
        heap.strings[heap.nodes.name[node]]: set(
            heap.nodes.address[heap.edges.target[heap.edges_of(node)]].tolist()
        )
        for node in heap.holders[1:]
    }
    left = networkx.DiGraph(edges_of(graph.node_edges_end, graph.edge_target))
    left.add_nodes_from(range(len(graph.node_kind)))
    left.remove_nodes_from({0, *networkx.descendants(left, 0)})
    native = {node for node in left if graph.node_outside[node]}
    assert held.get("<native code>", set()) == native
    left.remove_nodes_from(native.union(*(networkx.descendants(left, node) for node in native)))
    cycles = networkx.condensation(left)
    assert len(held.get("<garbage>", ())) == sum(not degree for _, degree in cycles.in_degree)


def test_a_long_list_with_an_index_needs_no_recursion():
    links = np.arange(1, 200_001)
    source = np.concatenate([links - 1, links, np.zeros_like(links)])
    target = np.concatenate([links, links + len(links), links + len(links)])
    nodes = build_heap(graph_of_edges(2 * len(links) + 1, source, target)).nodes
    dominator = np.empty(len(nodes), int)
    dominator[nodes.address] = nodes.address[nodes.dominator]
    assert (dominator[links] == links - 1).all()
    assert not dominator[links + len(links)].any()
