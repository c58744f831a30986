"""Whatever a copy holds, a scan of it ends with a well-formed graph."""

import mmap
import random
from bisect import bisect
from dataclasses import replace

import numpy as np
import pytest

from tests.attach.heap.census import Census
from ynp_attach.errors import BadMemory
from ynp_attach.heap.graph import EdgeKind
from ynp_attach.heap.roots import find_roots
from ynp_attach.heap.scan import scan

_STEP = 1 << 20


class Damaged:
    """A copy of a copy, to write to. Each range is an allocation of its own."""

    def __init__(self, copy):
        self.starts, self.ends = copy.starts.copy(), copy.ends.copy()
        self.filled_bytes = copy.filled_bytes
        self._starts, self._maps = self.starts.tolist(), []
        for start, end in zip(self._starts, self.ends.tolist(), strict=True):
            self._maps.append(mmap.mmap(-1, end - start, mmap.MAP_PRIVATE))
            for at in range(start, end, _STEP):
                data = copy.read(at, min(_STEP, end - at))
                if data != bytes(len(data)):
                    self.write(at, data)
        places = [np.frombuffer(each, np.uint8).ctypes.data for each in self._maps]
        self.places = np.array(places, np.uint64)

    def _find(self, address, size):
        row = bisect(self._starts, address) - 1
        if row < 0 or address + size > self._starts[row] + len(self._maps[row]):
            raise BadMemory("not copied")
        offset = address - self._starts[row]
        return self._maps[row], slice(offset, offset + size)

    def read(self, address, size):
        data, part = self._find(address, size)
        return data[part]

    def write(self, address, content):
        data, part = self._find(address, len(content))
        data[part] = content

    def put(self, address, word):
        self.write(address, (word % 2**64).to_bytes(8, "little"))


@pytest.fixture
def scene(launch, python, tmp_path):
    process = launch("specimens.py", python=python)
    with Census(process, tmp_path).copy() as (copy, runtime):
        return Damaged(copy), runtime, find_roots(copy, runtime, process.pid)


def check(graph):
    nodes, strings = len(graph.node_kind), len(graph.strings)
    for column in ("class", "name", "address", "size", "extra", "outside", "edges_end"):
        assert len(getattr(graph, f"node_{column}")) == nodes
    assert len(graph.edge_target) == len(graph.edge_kind) == graph.node_edges_end[-1]
    assert 0 <= graph.edge_target.min() <= graph.edge_target.max() < nodes
    assert graph.edge_label.min() >= 0
    assert graph.edge_label[graph.edge_kind != EdgeKind.ITEM].max() < strings
    assert graph.node_name.max() < strings
    assert graph.node_class.max() < len(graph.classes)
    assert graph.node_size.min() >= 0
    "".join(graph.strings).encode()


def damage(memory, graph, rng, count):
    """Rare classes get as much of it as common ones."""
    objects = graph.node_address[graph.node_class >= 0].tolist()
    classes = graph.node_class[graph.node_class >= 0]
    weights = 1 / np.bincount(classes)[classes]
    for address in rng.choices(objects, weights.tolist(), k=count):
        word = rng.choice(
            [0, -1, rng.getrandbits(rng.randrange(1, 65)), rng.choice(objects), address]
        )
        try:
            if rng.random() < 0.4:  # in its type, its table or its array
                address = int.from_bytes(memory.read(address + 8 * rng.randrange(8), 8), "little")
            memory.put(address + 8 * rng.randrange(-4, rng.choice([8, 50])), word)
        except BadMemory:
            continue


@pytest.mark.parametrize("python", ["3.8", "3.11", "3.13"], indirect=True)
def test_seeded_damage(scene):
    memory, runtime, roots = scene
    whole = scan(memory, runtime, roots, dict_keys=False)
    rng = random.Random(8)
    for round_ in range(6):
        damage(memory, whole, rng, 100)
        graph = scan(memory, runtime, roots, dict_keys=bool(round_ % 2))
        check(graph)
    assert graph.skipped


@pytest.mark.parametrize("python", ["3.12"], indirect=True)
def test_what_is_torn_is_counted_and_left_out(scene):
    memory, runtime, roots = scene
    whole = scan(memory, runtime, roots, dict_keys=False)
    names = np.array([each.name for each in whole.classes])[whole.node_class]
    freed, typeless = whole.node_address[names == "Order"][:2].tolist()
    memory.put(freed, 0)
    memory.put(typeless + runtime.layout.object_type, freed)
    memory.put(int(whole.node_address[names == "Mylist"][0]) + runtime.layout.object_size, 1 << 40)
    graph = scan(memory, runtime, roots, dict_keys=False)
    assert set(graph.skipped) == {"being freed", "not an object", "unreadable contents"}
    assert not {freed, typeless} & set(graph.node_address.tolist())


@pytest.mark.parametrize("python", ["3.12"], indirect=True)
def test_noise_has_no_objects(scene):
    memory, runtime, roots = scene
    rng = np.random.default_rng(8)
    start, end = max(zip(memory.starts.tolist(), memory.ends.tolist(), strict=True), key=np.ptp)
    size = min(end - start, _STEP)
    memory.write(start, (start + 8 * rng.integers(0, size // 8, size // 8, np.uint64)).tobytes())
    bare = replace(roots.holders[0], holders=(), references=())
    noise = np.arange(start, start + size, 8, np.uint64)
    graph = scan(memory, runtime, replace(roots, holders=[bare], tracked=noise), dict_keys=True)
    assert len(graph.node_kind) == 1
    assert graph.skipped == {"not an object": len(noise)}
