"""Finds the memory that a process may use: its cgroup's limit, else the host's memory."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_MOUNT = Path("/sys/fs/cgroup")


def memory_limit_bytes(membership: bytes, mount: Path = _MOUNT) -> int:
    """`membership` is the content of /proc/PID/cgroup."""
    limits = [psutil.virtual_memory().total]
    for file in _limit_files(os.fsdecode(membership), mount):
        with suppress(OSError, ValueError):  # "max" is none; version 1 has a huge number for that
            limits.append(int(file.read_bytes()))
    return min(limits)


def _limit_files(membership: str, mount: Path) -> Iterator[Path]:
    """A group is also bound by each of its ancestors."""
    for line in membership.split("\n"):
        controllers, _, path = line.partition(":")[2].partition(":")
        group = PurePosixPath(path)
        # A group outside our cgroup namespace is shown with "..", and is not in our mount.
        if not group.is_absolute() or ".." in group.parts:
            continue
        for folder in (each.relative_to("/") for each in (group, *group.parents)):
            if not controllers:
                yield mount / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield mount / "memory" / folder / "memory.limit_in_bytes"
