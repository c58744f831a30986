"""The generated tables, each named for the first release known to have its layout."""

import json
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

TABLES = Path(__file__).with_name("tables")


class Release(NamedTuple):
    version: tuple[int, int, int]
    abi_flags: str  # "t" for free-threaded, "d" for debug

    @property
    def series(self) -> tuple[int, int, bool]:
        """The major and minor version, and whether the build is free-threaded."""
        return *self.version[:2], "t" in self.abi_flags

    @property
    def file_name(self) -> str:
        return "{}.{}.{}{}.json".format(*self.version, self.abi_flags)


class Table(NamedTuple):
    layout: dict[str, int]
    debug_offsets: dict[str, int]  # where in _Py_DebugOffsets the target states a field


def releases(folder: Path = TABLES) -> list[Release]:
    """Return the releases that have a table, oldest first."""
    found = []
    for path in folder.glob("*.json"):
        number = path.stem.rstrip(ascii_lowercase)
        major, minor, patch = map(int, number.split("."))
        found.append(Release((major, minor, patch), path.stem.removeprefix(number)))
    return sorted(found)


def load_table(release: Release, folder: Path = TABLES) -> Table:
    return Table(**json.loads((folder / release.file_name).read_bytes()))
