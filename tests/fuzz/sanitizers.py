"""Builds the daemon's C libraries with ASan and UBSan, and has a process load those."""

import ctypes
import functools
import importlib
import subprocess
from pathlib import Path

_LIBRARIES = {
    "ynp_attach.core": "libynp",
    "ynp_attach.heap.native": "libynp_heap",
    "ynpd.analysis.heap.native": "libynp_graph",
}
_FLAGS = [
    *("-std=gnu11", "-D_GNU_SOURCE", "-O1", "-g", "-shared", "-fPIC", "-pthread"),
    *("-fvisibility=hidden", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
]


def build(folder, pool):
    def compile_(package, name):
        sources = sorted(Path(importlib.import_module(package).__path__[0]).glob("*.c"))
        subprocess.run(["gcc", *_FLAGS, *sources, "-o", folder / f"{name}.abi3.so"], check=True)

    list(pool.map(compile_, _LIBRARIES, _LIBRARIES.values()))


def environment():
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    return {
        "LD_PRELOAD": runtime,
        # Python frees little as it exits, so leaks cannot be told.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=64",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }


def use(folder):
    """Call this before anything has loaded a library."""
    for package in _LIBRARIES:
        importlib.import_module(package).__path__.insert(0, str(folder))
    passes = importlib.import_module("ynpd.analysis.heap.native.passes")
    assert passes._library
    passes._library = functools.cache(lambda: ctypes.CDLL(str(folder / "libynp_graph.abi3.so")))
