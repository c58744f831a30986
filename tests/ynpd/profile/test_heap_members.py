"""A heap comes back from its file as it was, and a damaged one is refused."""

import zipfile

import numpy as np
import pytest

from tests.ynpd.heaps import Closure, Instance, graph_of, graph_of_edges, save
from ynp.v1 import heap_pb2 as pb
from ynpd.analysis.heap import views
from ynpd.analysis.heap.build import build_heap
from ynpd.profile.errors import BadSnapshot, NotRecorded, SnapshotTooLarge
from ynpd.profile.heap import members
from ynpd.profile.heap.members import read_heap


@pytest.fixture
def small(tmp_path):
    shared = [Instance("Café", body=f"text {n}") for n in range(5)]
    names = {"a": shared, "caf\udce9": dict(enumerate(shared)), "f": Closure("f", seen={1, 2})}
    graph = graph_of({"app": names}, {"main": {"run": {"x": shared}}}, garbage=[[0.5]])
    return save(graph, tmp_path / "small.ynp")


def rewritten(path, name, change):
    other = path.with_name("other.ynp")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(other, "w") as new:
        for member in old.namelist():
            data = change(old.read(member)) if member == name else old.read(member)
            if data is not None:
                new.writestr(member, data)
    return other


def test_every_column_comes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(members, "_PIECE", 64)
    graph = graph_of_edges(1000, *np.random.default_rng(0).integers(0, 1000, (2, 3000)))
    heap, summary = read_heap(save(graph, tmp_path / "a.ynp", attempts=2))
    built = build_heap(graph)
    for table in "strings", "classes", "nodes", "edges":
        np.testing.assert_equal(vars(getattr(heap, table)), vars(getattr(built, table)))
    assert (summary.objects, summary.attempts) == (999, 2)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("heap/nodes.end", lambda data: None, "is missing"),
        ("heap/edges.kind", lambda data: data[:-1], "wrong length"),
        ("heap/nodes.parent", lambda data: bytes(len(data)), "nodes.parent"),
        ("heap/nodes.size", lambda data: bytes(len(data)), "disagree on heap_bytes"),
    ],
)
def test_damage_is_named(small, name, change, cause):
    with pytest.raises(BadSnapshot, match=cause):
        read_heap(rewritten(small, name, change))


def test_a_snapshot_without_a_heap(small):
    with pytest.raises(NotRecorded, match="ynp heap"):
        read_heap(rewritten(small, "manifest.json", lambda _: b'{"format": "ynp", "version": 1}'))


def test_a_heap_past_the_limits_is_neither_read_nor_written(small, monkeypatch):
    monkeypatch.setitem(members.LIMITS, "nodes", (2, "objects"))
    with pytest.raises(SnapshotTooLarge, match="objects, and the limit is 2"):
        read_heap(small)
    with pytest.raises(SnapshotTooLarge):
        save(graph_of({"app": {}}), small)


def test_a_changed_value_is_refused_or_leaves_every_view_working(small):
    random, opened = np.random.default_rng(0), 0
    columns = [(f"heap/{t}.{n}", d) for t, row in members.TABLES.items() for n, d in row.items()]
    for name, dtype in columns * 15:

        def change(data, dtype=dtype):
            column = np.frombuffer(data, dtype).copy()
            row, step = random.integers(len(column)), random.choice([-1, 1, 2, -100, 1 << 30])
            steps = np.array([step, -step]).astype(dtype)  # one value, even among differences
            column[row : row + 2] += steps[: len(column) - row]
            return column.tobytes()

        try:
            heap = read_heap(rewritten(small, name, change))
        except BadSnapshot:
            continue
        opened += 1
        assert views.classes(*heap, pb.GetClassesRequest()).rows
        assert len(views.dominators(*heap, pb.GetDominatorsRequest()).rows) == len(heap[0].nodes)
        assert views.paths(*heap, pb.GetPathsRequest()).rows
        assert views.paths(*heap, pb.GetPathsRequest(class_name="*")).rows
        assert not views.diff(*heap, *heap, pb.GetHeapDiffRequest()).retainers
    assert opened
