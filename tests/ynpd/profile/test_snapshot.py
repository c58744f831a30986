"""Snapshots read back as they were written, and bad files are refused by name and cause."""

import contextlib
import io
import json
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from tests.ynpd.recordings import EPOCH_NS, MS, SAMPLING, Run, profile_of, recordings, spelled
from ynp.v1 import common_pb2
from ynp.v1.view_pb2 import Selector
from ynpd.analysis.grid import grid
from ynpd.analysis.select import select
from ynpd.profile import archive, columns
from ynpd.profile.errors import BadSnapshot, SnapshotTooLarge
from ynpd.profile.model import Function, Thread
from ynpd.profile.snapshot import read_snapshot, write_snapshot

VERSION_1 = Path(__file__).with_name("version-1.ynp")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.ynp"


def rewrite(path, members=(), compression=zipfile.ZIP_DEFLATED, **fields):
    """Copy the committed snapshot with other members (None for none) and manifest fields."""
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(path, "w", compression) as new:
        content = {name: old.read(name) for name in old.namelist()}
        content["manifest.json"] = json.dumps(json.loads(content["manifest.json"]) | fields)
        for name, data in (content | dict(members)).items():
            if data is not None:
                new.writestr(name, data)


def refused(path, cause, kind=BadSnapshot):
    with pytest.raises(kind, match=cause) as caught:
        read_snapshot(path)
    assert path.name in caught.value.cause
    assert caught.value.remedy


@given(recordings())
def test_a_snapshot_reads_back_the_same(tmp_path_factory, recording):
    path, profile = tmp_path_factory.getbasetemp() / "same.ynp", profile_of(*recording)
    with path.open("wb") as file:
        manifest = write_snapshot(profile, file)
    assert archive.read_manifest(path) == manifest
    found = read_snapshot(path)
    assert spelled(found.data_sets[SAMPLING]) == spelled(profile.data_sets[SAMPLING])
    for clock in common_pb2.Clock.values():
        selector = Selector(clock=clock)
        assert grid(select(found, selector)) == grid(select(profile, selector))


def test_an_empty_recording_can_be_saved(path):
    with path.open("wb") as file:
        assert not write_snapshot(profile_of([]), file).HasField("start_time")
    assert not grid(select(read_snapshot(path), Selector())).rows


def test_the_first_format_version_stays_readable():
    manifest, profile = archive.read_manifest(VERSION_1), read_snapshot(VERSION_1)
    assert (manifest.app_name, manifest.samples) == ("app", 8)
    assert manifest.end_time.ToNanoseconds() == EPOCH_NS + 50 * MS
    samples = profile.data_sets[SAMPLING]
    assert samples.threads == (Thread(1, 1, "MainThread"), Thread(2, 1, "поток"))
    assert samples.functions[0] == Function("main", "app", "app.py", 1)
    assert (samples.clock, dict(samples.health.lost_ticks)) == (common_pb2.CLOCK_CPU, {"late": 1})

    def self_ms(clock):
        rows = grid(select(profile, Selector(clock=clock))).rows
        return {row.name: row.self_ns / MS for row in rows}

    assert self_ms(common_pb2.CLOCK_WALL) == {"wait": 50, "𠀀": 40, "main": 10}
    assert self_ms(common_pb2.CLOCK_CPU) == {"𠀀": 38, "main": 9, "wait": 1}
    assert self_ms(common_pb2.CLOCK_GIL) == {"𠀀": 40, "main": 0}


def test_what_later_releases_add_is_skipped(path):
    data_sets = {"sampling": {"samples": "8", "clock": "CLOCK_NEW", "new": 1}, "tracing": {}}
    rewrite(path, {"grid.json": "{}", "sampling/runs.new": "x"}, data_sets=data_sets, new=[1])
    assert select(read_snapshot(path), Selector()).coverage.samples == 8


def test_the_manifest_is_read_without_numpy():
    code = "import sys, ynpd.profile.archive, ynpd.profile.errors; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_files_that_are_no_snapshot(path):
    refused(path, "No such file")
    refused(path.parent, "Is a directory")
    path.write_bytes(b"")
    refused(path, "it is empty")
    path.write_text("main;work 12\n")
    refused(path, "no zip file")
    rewrite(path, {"manifest.json": None})
    refused(path, "no manifest.json")
    rewrite(path, {"manifest.json": '{"manifest_version": 3}'})
    refused(path, "another program's")


def test_a_newer_version_asks_for_an_upgrade(path):
    rewrite(path, version=2, samples={"changed": "shape"})
    refused(path, "newer format version 2.*\nUpgrade")


def test_a_cut_file(path):
    data = VERSION_1.read_bytes()
    for length in range(2, len(data), 37):
        path.write_bytes(data[:length])
        refused(path, "cut short")


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    data, chance = VERSION_1.read_bytes(), random.Random(0)
    expected = grid(select(read_snapshot(VERSION_1), Selector()))
    for _ in range(500):
        changed = bytearray(data)
        changed[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
        path.write_bytes(changed)
        with contextlib.suppress(BadSnapshot):
            assert grid(select(read_snapshot(path), Selector())) == expected


@pytest.mark.parametrize(
    ("member", "value", "cause"),
    [
        ("stacks.parent", 0, "stacks.parent"),
        ("stacks.parent", -2, "stacks.parent"),
        ("stacks.function", 3, "stacks.function"),
        ("strings.end", 40, "strings.end"),
        ("functions.file", 99, "functions.file"),
        ("threads.name", -1, "threads.name"),
        ("threads.process", 1, "threads.process"),
        ("text.utf8", 0xFF, "utf-8"),
        ("ticks.time_ns", -1, "ticks.time_ns"),
        ("ticks.weight_ns", -1, "ticks.weight_ns"),
        ("ticks.weight_ns", 2**62, "century"),
        ("runs.first_tick", 4, "runs.first_tick"),
        ("runs.count", 2**31 - 1, "runs.count"),
        ("runs.count", 1, "the manifest says 8"),
        ("runs.thread", 2, "runs.thread"),
        ("runs.stack", -1, "runs.stack"),
        ("runs.holds_gil", 2, "runs.holds_gil"),
        ("runs.cpu_ns", -1, "runs.cpu_ns"),
    ],
)
def test_a_wrong_value_under_a_right_checksum(path, member, value, cause):
    table, name = member.split(".")
    with zipfile.ZipFile(VERSION_1) as old:
        column = np.frombuffer(old.read(f"sampling/{member}"), columns.TABLES[table][name]).copy()
    column[0] = value
    rewrite(path, {f"sampling/{member}": column.tobytes()})
    refused(path, f"damaged.*{cause}")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"members": {"sampling/runs.stack": None}}, "runs.stack is missing"),
        ({"members": {"sampling/runs.stack": b"\0" * 4}}, "wrong length"),
        ({"members": {"manifest.json": "{"}}, "damaged"),
        ({"members": {"manifest.json": "[" * 100_000}}, "damaged"),
        ({"compression": zipfile.ZIP_BZIP2}, "neither stored nor deflated"),
        ({"version": "1"}, "no valid version"),
        ({"samples": "many"}, "damaged"),
        ({"processes": [3]}, "damaged"),
        ({"data_sets": {"sampling": 3}}, "damaged"),
        ({"data_sets": {"sampling": {"clock": float("inf")}}}, "damaged"),
        ({"app_name": "\ud800"}, "damaged"),
        ({"processes": [{"\ud800": 1}]}, "damaged"),
    ],
)
def test_a_broken_structure(path, changes, cause):
    rewrite(path, **changes)
    refused(path, cause)


def test_limits_are_checked_before_unpacking(path):
    rewrite(path)
    with zipfile.ZipFile(path, "a") as zipped:
        zipped.writestr("padding", "x")
        zipped.getinfo("padding").file_size = archive.MAX_UNPACKED_BYTES
    refused(path, "bytes when unpacked", SnapshotTooLarge)
    rewrite(path, padding=" " * archive.MAX_MANIFEST_BYTES)
    refused(path, "bytes of manifest", SnapshotTooLarge)
    rewrite(path, processes=[{}] * (archive.MAX_PROCESSES + 1))
    refused(path, "processes", SnapshotTooLarge)
    rewrite(path, {"sampling/functions.name": bytes(4 * 1_000_001)})
    refused(path, "1,000,001 functions", SnapshotTooLarge)


def test_a_snapshot_that_could_not_be_read_is_not_written(monkeypatch):
    monkeypatch.setitem(columns.MAX_ROWS, "functions", 1)
    file = io.BytesIO()
    with pytest.raises(SnapshotTooLarge, match="2 functions"):
        write_snapshot(profile_of([Run(("a", "b"))]), file)
    assert not file.getvalue()
