"""Writes the layout tables: `python -m ynp_attach.cpython.generate PYTHON...`.

Each interpreter needs its headers installed. A release gets a table only if its layout differs
from that of the release before it.
"""

import argparse
import json
import os
import subprocess
import tempfile
from dataclasses import fields
from pathlib import Path

from ynp_attach.cpython.layout import ABSENT, Layout
from ynp_attach.cpython.table import TABLES, Release, Table, load_table, releases
from ynp_attach.heap import offsets

PROBE = Path(__file__).with_name("probe.c")
_DESCRIBE = (
    "import json, sys, sysconfig;"
    "print(json.dumps([sys.version_info[:3], sys.abiflags, sysconfig.get_path('include')]))"
)


def probe(python: str) -> tuple[Release, Table]:
    """Compile and run the probe against the headers of the interpreter `python`."""
    release, table = run_probe(PROBE, python)
    absent = {field.name: ABSENT for field in fields(Layout)}
    return release, table._replace(layout=absent | table.layout)


def run_probe(source: Path, python: str) -> tuple[Release, Table]:
    (major, minor, patch), flags, include = json.loads(_output(python, "-I", "-c", _DESCRIBE))
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/probe"
        _output(os.environ.get("CC", "cc"), "-DNDEBUG", f"-I{include}", str(source), "-o", program)
        facts = _output(program)
    sections: dict[str, dict[str, int]] = {section: {} for section in Table._fields}
    for section, name, value in map(str.split, facts.splitlines()):
        sections[section][name] = int(value)
    return Release((major, minor, patch), flags), Table(**sections)


def store(release: Release, table: Table, folder: Path) -> None:
    """Add a table, then drop those of its minor version that repeat the one before."""
    text = json.dumps(table._asdict(), indent=2)
    (folder / release.file_name).write_text(text + "\n")
    previous = None
    for sibling in releases(folder):
        if sibling.series == release.series:
            current = load_table(sibling, folder)
            if current == previous:
                (folder / sibling.file_name).unlink()
            previous = current


def _output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="+", help="an interpreter to describe")
    parser.add_argument("--tables", type=Path, default=TABLES, help="the folder to write to")
    parser.add_argument("--heap-tables", type=Path, default=offsets.TABLES, help="the heap's")
    arguments = parser.parse_args()
    for release, table in sorted(map(probe, arguments.python), key=lambda found: found[0]):
        store(release, table, arguments.tables)
    probed = [run_probe(offsets.PROBE, python) for python in arguments.python]
    for release, table in sorted(probed, key=lambda found: found[0]):
        store(release, table, arguments.heap_tables)


if __name__ == "__main__":
    main()
