"""Fuzzes the C sampler, and the naming of what it saw, on the fake memory of every layout."""

import contextlib
import ctypes
import mmap
import os
import threading
from types import SimpleNamespace

from tests.fuzz import damage
from tests.fuzz.fake_python import BASE, FILE, SIZE, FakePython
from ynp_attach.cpython import layouts
from ynp_attach.cpython.runtime import Runtime
from ynp_attach.cpython.table import load_table, releases
from ynp_attach.errors import AttachError
from ynp_attach.process.handle import Process
from ynp_attach.process.memory import ProcessMemory
from ynp_attach.records import FrameKind
from ynp_attach.sampler import Sampler, SamplerSettings

_DEPTH = 5
_MAP_FIXED_NOREPLACE = 0x100000


class Stage:
    """The fake lies in this process, whose threads it names, and in a file at the same offsets."""

    def __init__(self):
        self.memory = ProcessMemory(fd := os.memfd_create("fake"))
        os.ftruncate(fd, BASE + SIZE)
        call = ctypes.CDLL(None).mmap
        call.argtypes, call.restype = [ctypes.c_long] * 6, ctypes.c_long
        flags = mmap.MAP_SHARED | _MAP_FIXED_NOREPLACE
        assert call(BASE, SIZE, mmap.PROT_READ, flags, fd, BASE) == BASE
        self.data = mmap.mmap(fd, SIZE, offset=BASE)
        self.process = Process.open(os.getpid())
        parked = [threading.Thread(target=threading.Event().wait, daemon=True) for _ in range(3)]
        for thread in parked:
            thread.start()
        tids = [thread.native_id for thread in parked]
        self.tables = [load_table(release) for release in releases()]
        self.fakes = [FakePython(table, tids, _DEPTH) for table in self.tables]
        # Damage that started from a thread's id would differ from run to run.
        self._tids = set(tids)
        for fake in self.fakes:
            self.load(fake)
            names = {(each.name, each.file) for each in self.look(fake.layout, fake)}
            assert names == {(f"call_{level}", FILE) for level in range(_DEPTH)}, names

    def load(self, fake):
        self.data[:] = fake.data.ljust(SIZE, b"\0")

    def spoil(self, rng, fake):
        at, size = rng.choice(fake.fields)
        if int.from_bytes(self.data[at : at + size], "little") in self._tids:
            self.data[at : at + size] = bytes(size)
        elif size == 8 and rng.random() < 0.4:
            address = rng.choice([*fake.addresses, *(BASE + SIZE - 8 * n for n in range(20))])
            self.data[at : at + size] = address.to_bytes(8, "little")
        else:
            damage.word(rng, self.data, at, size)
        return at, size

    def sampler(self, layout, fake, rate_hz=None, **settings):
        runtime = Runtime(fake.runtime, layout, "", "")
        target = SimpleNamespace(process=self.process, memory=self.memory, runtime=runtime)
        settings = SamplerSettings(rate_hz, share_cpu=False, **settings)
        return contextlib.closing(Sampler(target, settings))

    def look(self, layout, fake):
        with self.sampler(layout, fake) as sampler:
            assert sampler.join(200)
            return _functions([sampler.drain()])


def _functions(batches):
    functions = [each for batch in batches for each in batch.functions]
    stacks = [each for batch in batches for each in batch.stacks]
    for number, (parent, function, line) in enumerate(stacks):
        assert -1 <= parent < number and function < len(functions) and 0 <= line < 2**31
    return [each for each in functions if each.kind is FrameKind.PYTHON]


def _stated_layout(rng, table, fake):
    """From 3.13 the target states its own offsets, and may state any."""
    block = bytearray(max(table.debug_offsets.values()) + 8)
    for name, at in table.debug_offsets.items():
        offset = getattr(fake.layout, name, 0)
        if rng.random() < 0.03:
            offset = rng.choice([0, offset + 1, rng.randrange(480, 520), rng.randrange(2100)])
        block[at : at + 8] = max(offset, 0).to_bytes(8, "little")
    return layouts._layout(table, SimpleNamespace(read=lambda *_: block), 0)


def still(_):
    stage = Stage()

    def case(rng):
        table, fake = rng.choice(list(zip(stage.tables, stage.fakes, strict=True)))
        stage.load(fake)
        for _ in range(rng.choice([1, 3, 10, 30])):
            stage.spoil(rng, fake)
        layout = fake.layout
        if table.debug_offsets and rng.random() < 0.5:
            layout = _stated_layout(rng, table, fake)
        try:
            return "refused" if not layout else "named" if stage.look(layout, fake) else "nameless"
        except AttachError:
            return "refused"

    yield case


def changing(_):
    """The memory is damaged and mended while it is read."""
    stage = Stage()

    def case(rng):
        stage.load(fake := rng.choice(stage.fakes))
        settings = {"reading_period_ns": 10**6, "still_after_ns": 10**6}
        batches = []
        with stage.sampler(fake.layout, fake, 10_000, **settings) as sampler:
            for _ in range(50):
                spoiled = [stage.spoil(rng, fake) for _ in range(rng.choice([1, 5]))]
                sampler.join(rng.choice([0, 0.001]))
                for at, size in spoiled:
                    stage.data[at : at + size] = fake.data[at : at + size]
                batches.append(sampler.drain(flush=rng.random() < 0.1))
        return "named" if _functions(batches) else "nameless"

    yield case
