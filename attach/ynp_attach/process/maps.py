"""Lists the executables and libraries that a process has loaded."""

import os
import re
from dataclasses import dataclass, replace

from ynp_attach.process.handle import Process

_MAX_MAPS_BYTES = 32 << 20
_PRIVATE_FILE_MAPPING = re.compile(
    rb"^(\w+)-(\w+) (...)p (\w+) (\w+:\w+) ([1-9]\d*) +(.*)$", re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Image:
    """One loaded file, from its header to the end of its last mapping."""

    start: int
    header_end: int  # of the first mapping
    end: int
    device: bytes
    inode: int
    path: str  # only a hint: the file may be gone, or belong to another mount namespace
    permissions: frozenset[int]  # the letters of all its mappings


def images(process: Process) -> list[Image]:
    """Return what is loaded as code. Mapped data and devices are left out, so never touched."""
    found: list[Image] = []
    for match in _PRIVATE_FILE_MAPPING.finditer(process.read("maps", _MAX_MAPS_BYTES)):
        start, end, offset = int(match[1], 16), int(match[2], 16), int(match[4], 16)
        letters, device, inode = frozenset(match[3]), match[5], int(match[6])
        last = found[-1] if found else None
        # In a small file, later segments may begin in the first page too.
        if last and (last.device, last.inode) == (device, inode) and (offset or start == last.end):
            found[-1] = replace(last, end=end, permissions=last.permissions | letters)
        elif not offset:
            found.append(Image(start, end, end, device, inode, os.fsdecode(match[7]), letters))
    # The loader maps the writable segment last: until then, an image is incomplete.
    return [image for image in found if image.permissions >= frozenset(b"wx")]
