"""Fuzzes the C scan on a made-up heap: sound types of every known kind, and instances of noise."""

import struct
from bisect import bisect

import numpy as np

from tests.attach.heap.test_scan_garbage import check
from tests.fuzz import damage
from ynp_attach.cpython.layout import ABSENT, Layout
from ynp_attach.cpython.runtime import Runtime
from ynp_attach.cpython.table import load_table, releases
from ynp_attach.errors import BadMemory
from ynp_attach.heap.graph import EdgeKind, NodeKind
from ynp_attach.heap.known_types import KNOWN_TYPES
from ynp_attach.heap.offsets import offsets_of
from ynp_attach.heap.roots import Holder, Roots
from ynp_attach.heap.scan import scan
from ynpd.analysis.heap.build import build_heap

_BASE, _STEP, _BEFORE = 0x2000_0000, 1 << 16, 32
_OBJECTS = 150
_HEAP_TYPE, _READY, _HAS_GC = 1 << 9, 1 << 12, 1 << 14  # bits of tp_flags
_KIND_FLAGS = {"int": 1 << 24, "tuple": 1 << 26, "str": 1 << 28, "dict": 1 << 29, "type": 1 << 31}
_COMMON = ["str", "dict", "tuple", "code", "int", "bytes"]


class FakeHeap:
    """Each object is a range of its own from malloc, so that ASan sees a read past it."""

    def __init__(self, rng, offsets):
        self._rng, self._offsets = rng, offsets
        names = [*KNOWN_TYPES, "app.Extension"]
        count = len(names) + 10
        self.addresses = [_BASE + row * _STEP + _BEFORE for row in range(count + _OBJECTS)]
        self._types = dict(zip(names, self.addresses, strict=False))
        self._pointers = self.addresses[count:]
        self._ranges = [self._type(row, name) for row, name in enumerate(names)]
        self._ranges += [self._class(row) for row in range(len(names), count)]
        kinds = [*self.addresses[:count], *(self._types[name] for name in _COMMON * 10)]
        self._ranges += [self._object(rng.choice(kinds)) for _ in range(_OBJECTS)]
        for data in rng.choices(self._ranges, k=rng.choice([0, 10, 100])):
            damage.word(rng, data, rng.randrange(len(data) // 8) * 8, 8)
        self._arrays = [np.frombuffer(data, np.uint8).copy() for data in self._ranges]
        self.starts = np.array(self.addresses, np.uint64) - _BEFORE
        self.ends = self.starts + np.array(list(map(len, self._ranges)), np.uint64)
        self.filled_bytes = sum(map(len, self._ranges))
        self.places = np.array([each.ctypes.data for each in self._arrays], np.uint64)

    def read(self, address, size):
        row = bisect(self.addresses, address + _BEFORE) - 1
        at = address + _BEFORE - self.addresses[row]
        if row < 0 or at + size > len(self._ranges[row]):
            raise BadMemory("not copied")
        return bytes(self._ranges[row][at : at + size])

    def _set(self, data, **values):
        for name, value in values.items():
            if self._offsets[name] != ABSENT:
                struct.pack_into("<Q", data, _BEFORE + self._offsets[name], value)
        return data

    def _header(self, data, type_):
        data[_BEFORE : _BEFORE + self._offsets["object_type"]] = bytes(self._offsets["object_type"])
        struct.pack_into("<I", data, _BEFORE + max(self._offsets["count_local"], 0), 2)
        return self._set(data, object_type=type_)

    def _object(self, type_):
        rng, count = self._rng, self._rng.choice([8, 9, 12, 16, 24, 40, 120])
        small = [0, 0, 0, 1, 1, 2, 3, 7, 8, 0x64, 0xE4, 0x28, 0x30, 0x0303, 0x010303, 1 << 32]
        pool = [*small * 2, *rng.sample(self._pointers, 24), rng.getrandbits(64), 2**64 - 1]
        data = bytearray(struct.pack(f"<{count}Q", *rng.choices(pool, k=count)))
        if rng.random() < 0.7 and len(data) >= _BEFORE + self._offsets["object_size"] + 8:
            self._set(data, object_size=rng.randrange(9))
        return self._header(data, type_)

    def _type(self, row, name, flags=0, **values):
        data = bytearray(_BEFORE + 1024) + name.encode().ljust(128, b"\0")
        flags |= _READY | _HAS_GC | _KIND_FLAGS.get(name, 0)
        self._set(data, type_name=self.addresses[row] + 1024, type_flags=flags)
        self._set(data, type_basic_size=self._rng.choice([32, 64, 200]), **values)
        return self._header(data, self._types["type"])

    def _class(self, row):
        rng, offsets = self._rng, self._offsets
        flags = [max(offsets[name], 0) for name in ("flag_managed_dict", "flag_inline_values")]
        fields = ("type_dict", "type_cached_keys", "type_qualified_name", "type_short_name")
        return self._type(
            row,
            "Class",
            _HEAP_TYPE | rng.choice([0, flags[0], sum(flags)]),
            type_base=self._types[rng.choice(["object", rng.choice(list(self._types))])],
            type_item_size=rng.choice([0, 0, 4, 8]),
            type_dict_offset=rng.choice([0, 16, 32, 2**64 - 8, 2**64 - 1]),
            **{name: rng.choice(self._pointers) for name in fields},
        )


def _runtime(release):
    version = ".".join(map(str, release.version))
    return Runtime(
        0, Layout(**load_table(release).layout), version, "free-threaded" * release.series[2]
    )


def noise(_):
    runtimes = [(each, offsets_of(each)) for each in map(_runtime, releases())]

    def case(rng):
        runtime, offsets = rng.choice(runtimes)
        heap = FakeHeap(rng, offsets)
        held = [(EdgeKind.ROOT, "held", address) for address in rng.sample(heap.addresses, 20)]
        root = Holder(NodeKind.HOLDER, "<root>", references=held)
        roots = Roots([root], np.array(heap.addresses, np.uint64))
        graph = scan(heap, runtime, roots, dict_keys=rng.random() < 0.5)
        if len(graph.edge_target):  # there is none if `type` itself was damaged
            check(graph)
        build_heap(graph)
        return "mostly read" if len(graph.node_kind) > _OBJECTS else "mostly skipped"

    yield case
