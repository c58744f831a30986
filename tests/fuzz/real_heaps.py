"""Fuzzes the search for roots and the C scan, on copies of real interpreters' memory."""

import contextlib
import subprocess

import numpy as np

from tests import interpreters
from tests.attach.heap.census import Census
from tests.attach.heap.test_scan_garbage import Damaged, check, damage
from tests.attach.staging import TARGETS
from ynp_attach.heap.roots import Torn, find_roots
from ynp_attach.heap.scan import scan
from ynpd.analysis.heap.build import build_heap

_MAX_GUARDED = 64 << 20


class Guarded(Damaged):
    """Its ranges come from malloc, so that ASan sees a read past one. Damage can be undone."""

    def __init__(self, copy):
        self._before = []
        super().__init__(copy)
        for row, each in enumerate(self._maps):
            if len(each) <= _MAX_GUARDED:
                self._maps[row] = memoryview(np.frombuffer(each, np.uint8).copy())
                self.places[row] = self._maps[row].obj.ctypes.data

    def read(self, address, size):
        return bytes(super().read(address, size))

    def put(self, address, word):
        self._before.append((address, self.read(address, 8)))
        super().put(address, word)

    def mend(self):
        while self._before:
            self.write(*self._before.pop())


class Scene:
    def __init__(self, python, folder):
        command = [python.path, TARGETS / "specimens.py"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env={"PYTHONHASHSEED": "0"}, **pipes) as process:
            process.stdout.readline()
            with Census(process, folder).copy() as (copy, self.runtime):
                self.memory, self.pid = Guarded(copy), process.pid
                self.roots = find_roots(copy, self.runtime, self.pid)
        self.graph = scan(self.memory, self.runtime, self.roots, dict_keys=True)


def damaged(folder):
    pythons = filter(None, map(interpreters.find, interpreters.SUPPORTED))
    scenes = [Scene(python, folder) for python in pythons]

    def case(rng):
        scene = rng.choice(scenes)
        scene.memory.mend()
        damage(scene.memory, scene.graph, rng, rng.choice([3, 30, 300, 3000]))
        roots, outcome = scene.roots, "torn"
        with contextlib.suppress(Torn):
            roots, outcome = find_roots(scene.memory, scene.runtime, scene.pid), "with roots"
        graph = scan(scene.memory, scene.runtime, roots, dict_keys=rng.random() < 0.5)
        check(graph)
        build_heap(graph)
        return outcome

    yield case
