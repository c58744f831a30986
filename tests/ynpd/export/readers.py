"""Runs other tools' own readers on our exports."""

import functools
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests import interpreters
from tests.waiting import until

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
    place = {"cwd": folder, "env": os.environ | {"PROFILER_CLI_SESSION_DIR": "."}}

    def has_loaded():
        log = "".join(path.read_text() for path in folder.glob("reader.log"))
        assert daemon.poll() is None and "Failed to load" not in log, log
        return "Profile loaded successfully" in log

    def ask(table, number):
        words = "thread", table, "--thread", f"t-{number}", "--json"
        return json.loads(_output("node", program, *words, **place))

    # Its command `load` starts the same daemon, but gives up on it after half a second.
    command = ["node", program, "--daemon", folder / "x.json", "--session", "reader"]
    with subprocess.Popen(command, **place) as daemon:
        try:
            until(has_loaded)
            yield ask
        finally:
            daemon.kill()


def chrome_self_times(folder, data):
    """In microseconds, by name."""
    package("@paulirish/trace_engine")
    (path := folder / "x.json").write_bytes(data)
    script = Path(__file__).with_name("read_trace.mjs")
    return json.loads(_output("node", "--stack-size=7000", script, NODE_MODULES, path))
