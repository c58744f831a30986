"""Writes a profile as a `.ynp` file and reads it back. docs/snapshot-format.md is the format."""

import time
import zipfile
from pathlib import Path
from typing import IO

from google.protobuf import json_format

from ynp.v1 import common_pb2
from ynp.v1.snapshot_pb2 import SnapshotDataSet, SnapshotManifest
from ynpd.profile import archive, columns
from ynpd.profile.model import Profile

FOLDERS = {common_pb2.RECORDING_SAMPLING: "sampling"}


def write_snapshot(profile: Profile, file: IO[bytes]) -> SnapshotManifest:
    """Write to an open file. A profile that the reader would refuse is refused before any write."""
    manifest = _manifest(profile)
    text = json_format.MessageToJson(manifest, preserving_proto_field_name=True).encode()
    members = {archive.MANIFEST: memoryview(text)}
    with archive.limits_of("The snapshot"):
        for recording, samples in profile.data_sets.items():
            members |= columns.members(FOLDERS[recording], samples)
        unpacked = sum(map(len, members.values()))
        archive.check_limit(unpacked, archive.MAX_UNPACKED_BYTES, "bytes when unpacked")
        archive.check_limit(len(text), archive.MAX_MANIFEST_BYTES, "bytes of manifest")
        archive.check_limit(len(profile.processes), archive.MAX_PROCESSES, "processes")
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
        for name, data in members.items():
            zipped.writestr(name, data)
    return manifest


def read_snapshot(path: Path) -> Profile:
    """Read and validate a whole snapshot, or raise BadSnapshot."""
    with archive.open_archive(path) as (zipped, manifest):
        processes = tuple(manifest.processes)
        data_sets = {
            recording: columns.read_samples(zipped, name, manifest.data_sets[name], len(processes))
            for recording, name in FOLDERS.items()
            if name in manifest.data_sets
        }
        return Profile(processes, data_sets)


def _manifest(profile: Profile) -> SnapshotManifest:
    data_sets = {
        FOLDERS[recording]: SnapshotDataSet(samples=s.count, clock=s.clock, health=s.health)
        for recording, s in profile.data_sets.items()
    }
    manifest = SnapshotManifest(
        format=archive.FORMAT,
        version=archive.VERSION,
        app_name=profile.processes[0].app_name if profile.processes else "",
        samples=sum(data_set.samples for data_set in data_sets.values()),
        processes=profile.processes,
        data_sets=data_sets,
    )
    manifest.create_time.FromNanoseconds(time.time_ns())
    if times := [ns for samples in profile.data_sets.values() for ns in samples.span_ns or ()]:
        manifest.start_time.FromNanoseconds(min(times))
        manifest.end_time.FromNanoseconds(max(times))
    return manifest
