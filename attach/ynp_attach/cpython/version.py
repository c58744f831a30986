"""Reads a CPython's version from memory, without running anything of the target's."""

import re
from dataclasses import dataclass
from typing import Self

from ynp_attach.process.memory import Memory

_MAX_BSS_BYTES = 64 << 20
_LEVELS = {0xA: "a", 0xB: "b", 0xC: "rc"}

# sys.version: the number, perhaps a distributor's note, "(build) " and "[compiler]".
_BANNER = re.compile(
    rb"([23])\.(\d\d?)\.(\d\d?)((?:a|b|rc)\d\d?)?\+? [^\0(]{0,80}\([^\0]{1,80}\) \n?\["
)


@dataclass(frozen=True, slots=True)
class Version:
    numbers: tuple[int, int, int]
    prerelease: str = ""

    @classmethod
    def from_hex(cls, hexversion: int) -> Self:
        major, minor, micro, release = (hexversion & 0xFFFFFFFF).to_bytes(4, "big")
        level = _LEVELS.get(release >> 4)
        return cls((major, minor, micro), f"{level}{release & 0xF}" if level else "")

    def __str__(self) -> str:
        return ".".join(map(str, self.numbers)) + self.prerelease


def find_banner(memory: Memory, start: int, end: int) -> Version | None:
    """Search a bss for the static buffer of Py_GetVersion, which start-up fills."""
    match = _BANNER.search(memory.read(start, max(0, min(end - start, _MAX_BSS_BYTES))))
    if not match:
        return None
    return Version((int(match[1]), int(match[2]), int(match[3])), (match[4] or b"").decode())
