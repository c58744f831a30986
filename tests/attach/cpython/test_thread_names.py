"""Thread names equal what `threading` holds at the time."""

import pytest

from tests.attach.cpython.fake_memory import Corrupting, Watched, word
from ynp_attach.cpython.thread_names import RECHECK_EVERY, ThreadNames

START = """
import threading
class Worker(threading.Thread):
    def __init__(self, name):
        super().__init__(name=name, daemon=True)
        self.done = threading.Event()
        self.start()
    def run(self):
        self.done.wait()
workers = [Worker(name) for name in ("plain", "café", "поток", "𐍈🧵")]
"""


@pytest.fixture
def console(own_console):
    return own_console


def truth(console):
    return dict(console.value("[(t.ident, t.name) for t in threading.enumerate()]"))


def test_names_follow_the_target(console):
    names = ThreadNames(console.memory, console.layout)
    console.run("sys.modules.pop('threading', None)")
    assert names.read(console.interpreter) == {}
    for change in [
        START,
        "workers[0].name = 'renamed'",
        "workers[1].done.set(); workers[1].join()",
        "workers.append(Worker('successor'))",
        "vars(workers[2]).update({n: n for n in range(50)})",
        "del sys.modules['json']; sys.modules.update({str(n): sys for n in range(500)})",
    ]:
        console.run(change)
        assert names.read(console.interpreter) == truth(console), change


def test_an_unreadable_thread_loses_only_its_own_name(console):
    console.run(START)
    thread, ident = console.value("id(workers[1]), workers[1].ident")
    memory = Watched(console.memory, {thread + console.layout.object_type: word(8)})
    expected = truth(console)
    del expected[ident]
    assert ThreadNames(memory, console.layout).read(console.interpreter) == expected


def test_later_reads_do_not_grow_with_the_modules(console):
    console.run("sys.modules.pop('threading', None)")
    console.run("sys.modules.update({str(n): sys for n in range(2000)})")
    memory = Watched(console.memory)
    names = ThreadNames(memory, console.layout)
    for change, most_reads in [("", 10), (START + "more = [Worker('w') for _ in range(95)]", 1100)]:
        console.run(change)
        names.read(console.interpreter)
        memory.reads = 0
        found = names.read(console.interpreter)
        assert memory.reads <= most_reads
    assert len(found) == 100


def test_garbage_never_raises_and_is_soon_forgotten(console):
    console.run(START)
    for seed in range(8):
        memory = Watched(Corrupting(console.memory, seed))
        names = ThreadNames(memory, console.layout)
        names.read(console.interpreter)
        memory.memory = console.memory
        # Each of the two searches, for the module and for _active, may have been misled.
        assert any(names.read(console.interpreter) for _ in range(2 * RECHECK_EVERY + 1))
        assert names.read(console.interpreter) == truth(console)
