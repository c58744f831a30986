"""Finds the CPython builds on this machine that the tests attach to.

Run as a module, it prints each supported one that is missing, with the folder to install it in.
"""

import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

SUPPORTED = ("3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ynpd" / "pythons"
_ABI_FLAGS = "import sys; print(getattr(sys, 'abiflags', ''))"


@dataclass(frozen=True)
class Interpreter:
    name: str
    path: str

    @property
    def minor(self):
        return int(self.name.split(".")[1].rstrip("t"))

    @property
    def free_threaded(self):
        return self.name.endswith("t")


@functools.cache
def find(name):
    return next(every(name), None)


def every(name):
    """Yield each interpreter called python<name> in pyenv, the cache of `make tools`, or PATH."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    folders = [*sorted(pyenv.glob("versions/*/bin")), CACHE / name / "bin", *os.get_exec_path()]
    for folder in folders:
        candidate = Interpreter(name, str(Path(folder, f"python{name}")))
        if os.access(candidate.path, os.X_OK) and _is_as_named(candidate):
            yield candidate


def _is_as_named(python):
    """A pyenv shim may lead nowhere, and a free-threaded install also ships the plain name."""
    flags = subprocess.run([python.path, "-Sc", _ABI_FLAGS], capture_output=True, text=True)
    return flags.returncode == 0 and ("t" in flags.stdout) == python.free_threaded


def lacking(what):
    """Skip a test that needs something this machine lacks. In CI nothing may be lacking."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def require(name):
    return find(name) or lacking(f"Python {name}")


if __name__ == "__main__":
    for name in SUPPORTED:
        if not find(name):
            print(name, CACHE / name)
