"""Fuzzes the C passes over a heap, with random graphs and with damaged files."""

from contextlib import suppress

import numpy as np

from tests.fuzz import damage
from tests.ynpd.heaps import graph_of_edges, save
from ynp.v1 import heap_pb2 as pb
from ynpd.analysis.heap import views
from ynpd.profile.errors import BadRequest, BadSnapshot
from ynpd.profile.heap.members import read_heap


def _saved(rng, path, most):
    nodes, seed = rng.randint(2, most), rng.getrandbits(32)
    edges = np.random.default_rng(seed).integers(0, nodes, (2, rng.randrange(4 * nodes)))
    if rng.random() < 0.3:  # long chains
        edges[1] = np.minimum(edges[0] + 1 + edges[1] % 2, nodes - 1)
    return save(graph_of_edges(nodes, *edges, seed), path)


def show(rng, heap, other):
    node = rng.randrange(len(heap[0].nodes))
    views.classes(*heap, pb.GetClassesRequest())
    views.dominators(*heap, pb.GetDominatorsRequest(node_id=rng.choice([0, node])))
    views.diff(*other, *heap, pb.GetHeapDiffRequest())
    for subject in {}, {"class_name": rng.choice("ABC")}, {"object": hex(node)}:
        with suppress(BadRequest):
            views.paths(*heap, pb.GetPathsRequest(**subject))


def graphs(folder):
    def case(rng):
        most = rng.choice([5, 50, 1000])
        show(rng, *(read_heap(_saved(rng, folder / name, most)) for name in ("a.ynp", "b.ynp")))
        return "shown"

    yield case


def files(folder):
    def case(rng):
        path = _saved(rng, folder / "damaged.ynp", 20)
        whole = read_heap(path)
        path.write_bytes(damage.archive(rng, path.read_bytes()))
        try:
            heap = read_heap(path)
        except BadSnapshot:
            return "refused"
        except BadRequest:
            return "without a heap"
        show(rng, heap, whole)
        return "accepted"

    yield case
