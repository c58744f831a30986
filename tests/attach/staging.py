"""Builds and steers the processes that the tests of attaching need."""

import ast
import contextlib
import functools
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests import interpreters

TARGETS = Path(__file__).parents[1] / "targets"
NOBODY = 65534
BECOME_NOBODY = f"import os; os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY})"

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@contextlib.contextmanager
def running(script, python):
    """Like the fixture `launch`, for a target that several tests share."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([python.path, TARGETS / script], **pipes) as process:
        try:
            process.ready = process.stdout.readline()
            assert process.ready, f"{script} ended before it was ready"
            yield process
        finally:
            process.kill()


def send(process, line):
    process.stdin.write(line + "\n")
    process.stdin.flush()


def order(process, line):
    """Have obedient.py or plugin_host.c carry out a line."""
    send(process, line)
    assert process.stdout.readline() == "DONE\n"


def until(condition):
    while not condition():
        time.sleep(0.002)


def version_of(process):
    return process.ready.split()[1]


@functools.cache
def config(python):
    code = "import sysconfig; print(sysconfig.get_config_vars())"
    return ast.literal_eval(subprocess.check_output([python.path, "-c", code], text=True))


def library(python, folder="LIBDIR", suffix=".so.1.0"):
    path = Path(config(python)[folder], f"libpython{python.name}{suffix}")
    return path if path.exists() else interpreters.lacking(path.name)


def compile_c(source, output, *flags):
    subprocess.run(["cc", TARGETS / source, "-o", output, *flags], check=True)
    return output


def ask(expression, pid, *, prefix=(), setup=""):
    """Evaluate in a process with other rights. Return the value, or the error, as text."""
    command = [*prefix, sys.executable, Path(__file__).with_name("asker.py")]
    return subprocess.check_output([*command, setup, expression, str(pid)], text=True).strip()
