"""Runs other tools' own readers on our exports."""

import functools
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests import interpreters

NODE_MODULES = interpreters.CACHE.parent / "tools" / "node" / "node_modules"


def _output(*command, **options):
    return subprocess.check_output(command, encoding="utf-8", **options)


def package(name):
    if not shutil.which("node") or not (NODE_MODULES / name).exists():
        interpreters.lacking(f"{name}, for Node.js,")
    return NODE_MODULES / name


@functools.cache
def _pprof_program():
    """Finding it takes `go` longer than pprof takes to run."""
    return _output(shutil.which("go") or interpreters.lacking("Go"), "tool", "-n", "pprof").strip()


def pprof(folder, data, *options):
    (path := folder / "profile.pb.gz").write_bytes(data)
    command = [_pprof_program(), *options, path]
    return subprocess.run(command, capture_output=True, text=True, check=True)


@contextmanager
def firefox_profiler(folder, data):
    """Yield a function that asks for a table of one thread."""
    program = package("@firefox-devtools/profiler-cli") / "dist" / "profiler-cli.js"
    (folder / "x.json").write_bytes(data)

    def run(*words):
        environment = os.environ | {"PROFILER_CLI_SESSION_DIR": "."}
        return _output("node", program, *words, cwd=folder, env=environment)

    run("load", "x.json")
    try:
        yield lambda table, n: json.loads(run("thread", table, "--thread", f"t-{n}", "--json"))
    finally:
        run("stop")


def chrome_self_times(folder, data):
    """In microseconds, by name."""
    package("@paulirish/trace_engine")
    (path := folder / "x.json").write_bytes(data)
    script = Path(__file__).with_name("read_trace.mjs")
    return json.loads(_output("node", "--stack-size=7000", script, NODE_MODULES, path))
