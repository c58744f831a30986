"""Decides whether a copy goes to memory or to disk, so that neither runs out."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ynp_attach.errors import AttachError

_SPARE_MEMORY = 128 << 20  # for constants, and the least that any analysis needs
_SPARE_DISK = 256 << 20
_MEMORY_FILE_SYSTEMS = ("tmpfs", "ramfs")
_CGROUP_FILES = {  # limits, usage, and the prefix of counts that include descendants
    "cgroup2": (("memory.max", "memory.high"), "memory.current", ""),
    "cgroup": (("memory.limit_in_bytes",), "memory.usage_in_bytes", "total_"),
}


@dataclass(frozen=True, slots=True)
class Room:
    memory: int  # bytes that we may still take, on this host and in our cgroup
    disk: int | None  # None if the folder's files are in memory

    @property
    def for_copy_in_memory(self) -> int:
        """The analysis may need as much again as the copy."""
        return (self.memory - _SPARE_MEMORY) // 2

    @property
    def for_copy_on_disk(self) -> int:
        return (self.disk or 0) - _SPARE_DISK if self.memory >= _SPARE_MEMORY else 0

    def refusal(self, pid: int, size: int, tmpdir: Path) -> AttachError:
        cause = (
            f"No room for a copy of process {pid}: it needs {_mib(2 * size + _SPARE_MEMORY)} of "
            f"memory and {_mib(self.memory)} is available"
        )
        more_memory = "free some memory or raise the service's MemoryMax"
        if self.memory < _SPARE_MEMORY:
            return AttachError(f"{cause}.", f"To capture it, {more_memory}.")
        if self.disk is None:
            return AttachError(
                f"{cause}, and {tmpdir} is in memory too.",
                f"Set tmpdir to a folder on a disk, or {more_memory}.",
            )
        return AttachError(
            f"{cause}, or {_mib(size + _SPARE_DISK)} in {tmpdir} and {_mib(self.disk)} is free.",
            f"Set tmpdir to a folder with more space, or {more_memory}.",
        )


@dataclass(frozen=True, slots=True)
class _Mount:
    device: str
    root: str
    point: Path
    kind: str
    options: list[str]


def measure_room(tmpdir: Path, proc: Path = Path("/proc")) -> Room:
    mounts = list(_mounts(proc))
    available = _counts(proc / "meminfo")["MemAvailable:"] * 1024
    memory = max(min([available, *_cgroup_rooms(proc, mounts)]), 0)
    try:
        device, free = tmpdir.stat().st_dev, shutil.disk_usage(tmpdir).free
    except OSError:  # making the file will tell what is wrong, should it be needed
        return Room(memory, sys.maxsize)
    name = f"{os.major(device)}:{os.minor(device)}"
    in_memory = any(each.device == name and each.kind in _MEMORY_FILE_SYSTEMS for each in mounts)
    return Room(memory, None if in_memory else free)


def _cgroup_rooms(proc: Path, mounts: list[_Mount]) -> Iterator[int]:
    """What each limit on our cgroup and its ancestors leaves, if cached files are dropped."""
    for line in os.fsdecode((proc / "self/cgroup").read_bytes()).splitlines():
        _, controllers, path = line.split(":", 2)
        for mount in mounts:
            if controllers:
                ours = "memory" in controllers.split(",") and "memory" in mount.options
            else:
                ours = mount.kind == "cgroup2"
            if ours and mount.kind in _CGROUP_FILES and Path(path).is_relative_to(mount.root):
                inner = Path(path).relative_to(mount.root)
                for folder in [inner, *inner.parents]:
                    yield from _left_in(mount.point / folder, mount.kind)


def _left_in(cgroup: Path, kind: str) -> Iterator[int]:
    limits, usage, prefix = _CGROUP_FILES[kind]
    for name in limits:
        try:
            left = int((cgroup / name).read_text()) - int((cgroup / usage).read_text())
            counts = _counts(cgroup / "memory.stat")
        except (OSError, ValueError):  # no controller here, or "max"
            continue
        yield left + sum(counts.get(f"{prefix}{age}_file", 0) for age in ("active", "inactive"))


def _mounts(proc: Path) -> Iterator[_Mount]:
    for line in os.fsdecode((proc / "self/mountinfo").read_bytes()).split("\n")[:-1]:
        head, _, tail = line.partition(" - ")
        _, _, device, root, point, *_ = map(_unescape, head.split(" "))
        kind, *_, options = tail.split(" ")
        yield _Mount(device, root, Path(point), kind, options.split(","))


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def _counts(file: Path) -> dict[str, int]:
    return {name: int(value) for name, value, *_ in map(str.split, file.read_text().splitlines())}


def _mib(size: int) -> str:
    return f"{size / (1 << 20):,.0f} MiB"
