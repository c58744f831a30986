"""Finds and watches the children that a daemon starts for heaps."""

from contextlib import suppress
from pathlib import Path

import psutil


def jobs_of(daemon, name):
    for child in psutil.Process(daemon.process.pid).children():
        with suppress(psutil.Error):
            if f"ynpd.sessions.heap.{name}" in child.cmdline():
                yield child


def job_of(daemon, name):
    return next(jobs_of(daemon, name), None)


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
