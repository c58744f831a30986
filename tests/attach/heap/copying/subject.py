"""A target for the tests of copying, which runs what it is told."""

import ast
import re
from pathlib import Path

from tests.attach.staging import send
from ynp_attach.heap.copying.copy import copy_memory
from ynp_attach.target import Target

MIB, PAGE = 1 << 20, 4096

PRELUDE = """
import ctypes, mmap, os, threading, time
libc = ctypes.CDLL(None)
def private(size, flags=0):
    return mmap.mmap(-1, size, mmap.MAP_PRIVATE | flags)
def address(buffer):
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))
def start(work):
    threading.Thread(target=work, daemon=True).start()
"""


class Subject:
    def __init__(self, process, tmpdir):
        self.process, self.pid, self.tmpdir = process, process.pid, tmpdir
        self.run(PRELUDE)
        self.target = Target.open(self.pid)

    def run(self, source):
        send(self.process, f"exec({source!r})")
        assert self.process.stdout.readline() == "DONE\n"

    def value(self, expression):
        send(self.process, f"print(repr(({expression})))")
        found = ast.literal_eval(self.process.stdout.readline())
        assert self.process.stdout.readline() == "DONE\n"
        return found

    def copy(self, max_pause=60):
        return copy_memory(self.target, max_pause=max_pause, tmpdir=self.tmpdir)

    def assert_unharmed(self):
        assert self.value("6 * 7") == 42
        assert not count(self.pid, "status", "TracerPid")


def count(pid, file, name):
    """A number from a /proc file, in bytes if it is a size."""
    text = Path(f"/proc/{pid}/{file}").read_text()
    number, unit = re.search(rf"^{name}:\s*(\d+)( kB)?$", text, re.MULTILINE).groups()
    return int(number) * (1024 if unit else 1)


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
