"""Writes and reads a `.ynp` file, as docs/reference/snapshot-format.md tells."""

import time
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO

from google.protobuf import json_format

from ynp.v1.heap_pb2 import HeapSummary
from ynp.v1.snapshot_pb2 import SnapshotDataSet, SnapshotManifest
from ynpd.profile import archive, columns
from ynpd.profile import telemetry_members as more
from ynpd.profile.agent_runs import AGENT_RUNS
from ynpd.profile.model import (
    ALLOC,
    EXCEPTIONS,
    PROBES,
    RECORDER,
    SAMPLING,
    TASKS,
    TELEMETRY,
    TRACING,
    Profile,
    Recording,
    Runs,
    Samples,
)

# A listing describes the first of these that holds anything, and tasks with sampling.
FOLDERS = {
    TRACING: "calls",
    SAMPLING: "sampling",
    RECORDER: "recorder",
    TASKS: "tasks",
    ALLOC: "allocations",
    EXCEPTIONS: "exceptions",
    PROBES: "probes",
}


def write_snapshot(
    profile: Profile, file: IO[bytes], heap: HeapSummary | None = None
) -> SnapshotManifest:
    """Write to an open file. A profile that the reader would refuse is refused before any write.

    With `heap`, the file is a zip of that heap's members already, and must be readable too.
    """
    manifest = _manifest(profile)
    if heap:
        manifest.heap.CopyFrom(heap)
    text = json_format.MessageToJson(manifest, preserving_proto_field_name=True).encode()
    members = {archive.MANIFEST: memoryview(text)}
    with archive.limits_of("The snapshot"):
        for recording, samples in profile.data_sets.items():
            members |= columns.members(FOLDERS[recording], samples)
        if profile.telemetry:
            members |= more.telemetry_members(profile.telemetry)
        if profile.episodes:
            members |= more.episode_members(profile.episodes)
        unpacked = sum(map(len, members.values()))
        archive.check_limit(unpacked, archive.MAX_UNPACKED_BYTES, "bytes when unpacked")
        archive.check_limit(len(text), archive.MAX_MANIFEST_BYTES, "bytes of manifest")
        archive.check_limit(len(profile.processes), archive.MAX_PROCESSES, "processes")
    with zipfile.ZipFile(
        file, "a" if heap else "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as zipped:
        for name, data in members.items():
            zipped.writestr(name, data)
    return manifest


def read_snapshot(path: Path, wanted: Collection[Recording] | None = None) -> Profile:
    """Read and validate the wanted recordings, or all, and the episodes; or raise BadSnapshot."""
    with archive.open_archive(path) as (zipped, manifest):
        processes = tuple(manifest.processes)
        data_sets = {
            recording: columns.read_samples(
                zipped,
                name,
                manifest.data_sets[name],
                len(processes),
                AGENT_RUNS.get(recording, Runs),
            )
            for recording, name in FOLDERS.items()
            if name in manifest.data_sets and (wanted is None or recording in wanted)
        }
        rows = {name: data_set.samples for name, data_set in manifest.data_sets.items()}
        telemetry = None
        if rows.get(more.TELEMETRY) and (wanted is None or TELEMETRY in wanted):
            telemetry = more.read_telemetry(zipped, rows[more.TELEMETRY], len(processes))
        episodes = more.read_episodes(zipped, rows[more.EPISODES]) if more.EPISODES in rows else ()
        return Profile(processes, data_sets, telemetry, episodes, tuple(manifest.hosts))


def _manifest(profile: Profile) -> SnapshotManifest:
    data_sets = {
        FOLDERS[recording]: SnapshotDataSet(
            samples=s.count, clock=s.clock, lost=s.health.lost_ticks, estimated=s.estimated
        )
        if recording in AGENT_RUNS
        else SnapshotDataSet(samples=s.count, clock=s.clock, health=s.health)
        for recording, s in profile.data_sets.items()
    }
    for name, rows in (more.TELEMETRY, profile.telemetry), (more.EPISODES, profile.episodes):
        if rows:
            data_sets[name] = SnapshotDataSet(samples=len(rows))
    shown = _shown_by_default(profile)
    manifest = SnapshotManifest(
        format=archive.FORMAT,
        version=archive.VERSION,
        app_name=profile.processes[0].app_name if profile.processes else "",
        samples=sum(samples.count for samples in shown),
        processes=profile.processes,
        data_sets=data_sets,
        hosts=profile.hosts,
    )
    manifest.create_time.FromNanoseconds(time.time_ns())
    spans = [samples.span_ns for samples in shown]
    if not spans and profile.telemetry:
        spans = [profile.telemetry.span_ns]
    if times := [time_ns for span in spans for time_ns in span or ()]:
        manifest.start_time.FromNanoseconds(min(times))
        manifest.end_time.FromNanoseconds(max(times))
    return manifest


def _shown_by_default(profile: Profile) -> list[Samples]:
    filled = {kind: each for kind, each in profile.data_sets.items() if len(each.ticks)}
    main = next((kind for kind in FOLDERS if kind in filled), None)
    shown = (SAMPLING, TASKS) if main == SAMPLING else (main,)
    return [samples for kind, samples in filled.items() if kind in shown]
