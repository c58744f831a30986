"""Turns a set of samples into the members of a snapshot and back, trusting none of them."""

import zipfile
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ynp.v1.common_pb2 import SamplingHealth
from ynp.v1.snapshot_pb2 import SnapshotDataSet
from ynpd.profile.agent_runs import EVENT_TEXTS, NO_AMOUNT, AgentRuns, Traced
from ynpd.profile.archive import Damaged, check_limit, find_member, read_member
from ynpd.profile.model import Function, Runs, Samples, Thread, Ticks
from ynpd.profile.stacks import NO_PARENT, Stacks

Columns = dict[str, NDArray[Any]]

TABLES = {
    "text": {"utf8": "u1"},
    "strings": {"end": "<i4"},
    "threads": {"tid": "<i4", "birth": "<i8", "name": "<i4", "process": "<i4"},
    "functions": {"name": "<i4", "module": "<i4", "file": "<i4", "line": "<i4", "kind": "<i4"},
    "stacks": {"parent": "<i4", "function": "<i4", "line": "<i4"},
    "ticks": {"time_ns": "<i8", "weight_ns": "<i8"},
    "runs": {
        "first_tick": "<i4",
        "count": "<i4",
        "thread": "<i4",
        "stack": "<i4",
        "state": "u1",
        "holds_gil": "u1",
        "cpu_ns": "<i8",
    },
}
# The rows of these tables become Python objects, which take many times their size in the file.
MAX_ROWS = {"strings": 4_000_000, "threads": 1_000_000, "functions": 1_000_000}

_TEXT_FIELDS = ("name", "module", "file")
_MAX_TOTAL_NS = 2.0**62
_SIGNED = ("growth_bytes", "carried_bytes", "untracked_bytes")


def _layout(kind: type[Runs]) -> dict[str, dict[str, str]]:
    """The agent's runs have columns of their own in place of a count, a state and CPU time."""
    if not issubclass(kind, AgentRuns):
        return TABLES
    runs = dict.fromkeys(("first_tick", "thread", "stack"), "<i4")
    runs |= {name: "<i4" if name in EVENT_TEXTS else "<i8" for name in kind.own_columns()}
    functions = TABLES["functions"] | ({"dropped": "u1"} if kind is Traced else {})
    return TABLES | {"runs": runs, "functions": functions}


def members(folder: str, samples: Samples) -> dict[str, memoryview]:
    strings: dict[str, int] = {}
    layout = _layout(type(samples.runs))

    def by_column(table: str, rows: Sequence[Thread | Function]) -> dict[str, list[Any]]:
        columns = {name: [getattr(row, name) for row in rows] for name in layout[table]}
        for name in _TEXT_FIELDS:
            if name in columns:
                columns[name] = [strings.setdefault(text, len(strings)) for text in columns[name]]
        return columns

    tables: dict[str, Mapping[str, Any]] = {
        "threads": by_column("threads", samples.threads),
        "functions": by_column("functions", samples.functions),
        "stacks": vars(samples.stacks),
        "ticks": vars(samples.ticks),
        "runs": {
            name: [strings.setdefault(text, len(strings)) for text in column]
            if name in EVENT_TEXTS
            else column
            for name, column in vars(samples.runs).items()
        },
    }
    encoded = [text.encode() for text in strings]
    tables["text"] = {"utf8": np.frombuffer(b"".join(encoded), np.uint8)}
    tables["strings"] = {"end": np.cumsum([len(text) for text in encoded])}
    found = {}
    for table, types in layout.items():
        for name, dtype in types.items():
            column = np.ascontiguousarray(tables[table][name], dtype)
            _check_rows(table, len(column))
            found[f"{folder}/{table}.{name}"] = column.view(np.uint8).data
    return found


def read_samples(
    archive: zipfile.ZipFile,
    folder: str,
    data_set: SnapshotDataSet,
    processes: int,
    kind: type[Runs],
) -> Samples:
    tables = {
        table: _read_table(archive, folder, table, types) for table, types in _layout(kind).items()
    }
    _check_values(folder, tables, processes)
    text, ends = tables["text"]["utf8"].data, tables["strings"]["end"].tolist()
    strings = [str(text[start:end], "utf-8") for start, end in pairwise([0, *ends])]

    def by_row(table: str) -> "zip[tuple[Any, ...]]":
        columns = [
            [strings[i] for i in column.tolist()] if name in _TEXT_FIELDS else column.tolist()
            for name, column in tables[table].items()
        ]
        return zip(*columns, strict=True)

    runs = tables["runs"]
    of_agent = issubclass(kind, AgentRuns)
    for name in runs.keys() & EVENT_TEXTS:
        runs[name] = np.array(strings, object)[runs[name]]
    samples = Samples(
        threads=tuple(Thread(*row) for row in by_row("threads")),
        functions=tuple(_function(*row) for row in by_row("functions")),
        stacks=Stacks(**tables["stacks"]),
        ticks=Ticks(**tables["ticks"]),
        runs=_runs(kind, runs),
        clock=data_set.clock,
        health=SamplingHealth(lost_ticks=data_set.lost) if of_agent else data_set.health,
        estimated=data_set.estimated,
    )
    _check_totals(folder, samples, data_set.samples)
    return samples


def _function(
    name: str, module: str, file: str, line: int, kind: int, dropped: int = 0
) -> Function:
    return Function(name, module, file, line, kind, dropped=bool(dropped))


def _runs(kind: type[Runs], columns: Columns) -> Runs:
    if issubclass(kind, AgentRuns):
        return kind.of(columns.pop("first_tick"), **columns)
    columns["holds_gil"] = columns["holds_gil"].view(np.bool_)
    return Runs(**columns)


def _check_rows(table: str, rows: int) -> None:
    if table in MAX_ROWS:
        check_limit(rows, MAX_ROWS[table], table)


def _read_table(
    archive: zipfile.ZipFile, folder: str, table: str, types: Mapping[str, str]
) -> Columns:
    columns: Columns = {}
    rows = None
    for name, dtype in types.items():
        member = find_member(archive, f"{folder}/{table}.{name}")
        width = np.dtype(dtype).itemsize
        rows = member.file_size // width if rows is None else rows
        _check_rows(table, rows)
        if member.file_size != rows * width:
            raise Damaged(f"{member.filename} has the wrong length")
        columns[name] = np.frombuffer(read_member(archive, member), dtype)
    return columns


def _check_values(folder: str, tables: Mapping[str, Columns], processes: int) -> None:
    rows = {table: len(next(iter(columns.values()))) for table, columns in tables.items()}

    def check(table: str, name: str, least: Any, most: Any) -> None:
        column = tables[table][name]
        if (column < least).any() or (column > most).any():
            raise Damaged(f"{folder}/{table}.{name} holds a value that is out of range")

    ends = tables["strings"]["end"]
    check("strings", "end", np.concatenate(([0], ends))[:-1], rows["text"])
    check("threads", "name", 0, rows["strings"] - 1)
    check("threads", "process", 0, processes - 1)
    for name in _TEXT_FIELDS:
        check("functions", name, 0, rows["strings"] - 1)
    check("stacks", "parent", NO_PARENT, np.arange(-1, rows["stacks"] - 1))
    check("stacks", "function", 0, rows["functions"] - 1)
    check("ticks", "time_ns", 0, np.iinfo(np.int64).max)
    check("ticks", "weight_ns", 0, _MAX_TOTAL_NS)
    check("runs", "first_tick", 0, rows["ticks"] - 1)
    check("runs", "thread", 0, rows["threads"] - 1)
    check("runs", "stack", 0, rows["stacks"] - 1)
    bounds: dict[str, tuple[Any, Any]] = {
        "count": (0, rows["ticks"] - tables["runs"]["first_tick"]),
        "holds_gil": (0, 1),
        "amount": (NO_AMOUNT, _MAX_TOTAL_NS),
        **dict.fromkeys(EVENT_TEXTS, (0, rows["strings"] - 1)),
        **dict.fromkeys(_SIGNED, (-_MAX_TOTAL_NS, _MAX_TOTAL_NS)),
    }
    for name in tables["runs"]:
        check("runs", name, *bounds.get(name, (0, _MAX_TOTAL_NS)))


def _check_totals(folder: str, samples: Samples, stated: int) -> None:
    if samples.count != stated:
        raise Damaged(f"{folder} holds {samples.count} samples, but the manifest says {stated}")
    # Views add up in 64-bit integers, which would wrap around without a word.
    weights = samples.ticks.weight_ns
    for amounts in (weights, samples.runs.cpu_ns, samples.runs.sums(weights)):
        if amounts.sum(dtype=np.float64) > _MAX_TOTAL_NS:
            raise Damaged(f"the times in {folder} add up to more than a century")
    if isinstance(runs := samples.runs, AgentRuns):
        for name in set(runs.own_columns()) - set(EVENT_TEXTS):
            if abs(getattr(runs, name)).sum(dtype=np.float64) > _MAX_TOTAL_NS / 2:
                raise Damaged(f"{folder}/runs.{name} adds up to more than can be true")
