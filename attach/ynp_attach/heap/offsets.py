"""The facts about objects that only a scan needs, from the tables that probe.c fills."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from ynp_attach.cpython.layout import ABSENT
from ynp_attach.cpython.runtime import Runtime
from ynp_attach.cpython.table import load_table, releases
from ynp_attach.errors import UnsupportedPython

PROBE = Path(__file__).with_name("probe.c")
TABLES = Path(__file__).with_name("tables")


class Offsets:
    """A Layout with more fields. A name such as `function.__code__` is a strong reference."""

    def __init__(self, facts: Mapping[str, int]) -> None:
        self._facts = facts

    def __getitem__(self, name: str) -> int:
        return self._facts.get(name, ABSENT)

    def references(self, structure: str) -> dict[int, str]:
        """Return the label of each strong reference in a structure, by its offset."""
        prefix = f"{structure}."
        return {
            offset: name.removeprefix(prefix)
            for name, offset in self._facts.items()
            if name.startswith(prefix)
        }


def offsets_of(runtime: Runtime) -> Offsets:
    major, minor, patch = map(int, re.findall(r"\d+", runtime.version)[:3])
    series = (major, minor, "free-threaded" in runtime.flavor)
    known = [release for release in releases(TABLES) if release.series == series]
    if not known:
        raise UnsupportedPython(
            f"The heap of Python {runtime.version} cannot be read.", "Upgrade ynpd."
        )
    # A table holds from its release on.
    release = max((each for each in known if each.version[2] <= patch), default=known[0])
    return Offsets({**load_table(release, TABLES).layout, **asdict(runtime.layout)})
