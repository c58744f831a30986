"""Reads what a process holds, and judges whether a series of such readings is flat."""

from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

MIN_READINGS = 9
MEMORY_ALLOWANCE_KIB = 512  # a new peak of work may leave Python with a few hundred more
RULE = f"""\
Each reading is taken at rest, when all sessions but one have expired. The first third of the
readings is the warm-up, and the last third is compared with the middle one. Its median memory may
be {MEMORY_ALLOWANCE_KIB} KiB higher. Its median of a count may not pass the middle's highest."""


class Reading(NamedTuple):
    memory_kib: int
    descriptors: int
    threads: int
    children: int


def read(pid):
    """Memory is what no file backs, in RAM or in swap: the kernel drops a file's pages at will."""
    process = psutil.Process(pid)
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    fields = dict(line.split(":", 1) for line in lines)
    memory = sum(int(fields[name].split()[0]) for name in ("RssAnon", "RssShmem", "VmSwap"))
    return Reading(memory, process.num_fds(), process.num_threads(), len(process.children(True)))


def growth(readings):
    """A line for each thing that breaks RULE."""
    if len(readings) < MIN_READINGS:
        return [f"{len(readings)} readings are too few to judge: it takes {MIN_READINGS}."]
    third = len(readings) // 3
    problems = []
    for name, values in zip(Reading._fields, zip(*readings, strict=True), strict=True):
        middle, last = values[-2 * third : -third], median(values[-third:])
        bound = median(middle) + MEMORY_ALLOWANCE_KIB if name == "memory_kib" else max(middle)
        if last > bound:
            problems.append(f"{name} grew from {median(middle):.0f} to {last:.0f}.")
    return problems
