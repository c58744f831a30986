"""Finds the CPython builds on this machine that the tests attach to."""

import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

SUPPORTED = ("3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "ynpd" / "pythons"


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
    """Return the interpreter called python<name> in pyenv, the cache that CI fills, or PATH."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    folders = [*sorted(pyenv.glob("versions/*/bin")), CACHE / name / "bin", *os.get_exec_path()]
    for folder in folders:
        path = Path(folder, f"python{name}")
        if path.exists() and not subprocess.run([path, "-V"], capture_output=True).returncode:
            return Interpreter(name, str(path))
    return None


def lacking(what):
    """Skip a test that needs something this machine lacks. In CI nothing may be lacking."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def require(name):
    return find(name) or lacking(f"Python {name}")
