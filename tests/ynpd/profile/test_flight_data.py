"""The recorder's data: its rings, its finished threads, and its way through snapshots and sums."""

import zipfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.ynpd.recordings import EPOCH_NS, MS, Run, Sampler, profile_of, spelled
from ynp.v1.episode_pb2 import EPISODE_KIND_STALL, Episode
from ynp_attach.records import READING_FIELDS
from ynpd.profile import archive
from ynpd.profile.buffer import SampleBuffer
from ynpd.profile.combine import combine
from ynpd.profile.errors import BadSnapshot
from ynpd.profile.model import OLDEST_THREADS, RECORDER, SAMPLING, TASKS, TELEMETRY
from ynpd.profile.snapshot import read_snapshot, write_snapshot
from ynpd.profile.telemetry import READING_COLUMNS
from ynpd.profile.telemetry_buffer import TelemetryBuffer
from ynpd.sessions import episodes, intake

SAMPLE = Path(__file__).with_name("version-1-recorder.ynp")
SECOND = 1000 * MS


def readings(seconds):
    rows = np.full((len(seconds), len(READING_FIELDS)), -1).view(READING_FIELDS).ravel()
    rows["time_ns"], rows["span_ns"] = EPOCH_NS + np.array(seconds) * SECOND, SECOND
    rows["rss_bytes"] = np.array(seconds) * 1000
    return rows.tobytes()


def seconds_of(telemetry):
    return ((telemetry.columns["time_ns"] - EPOCH_NS) // SECOND).tolist()


def stall(start_ms, **fields):
    episode = Episode(kind=EPISODE_KIND_STALL, name="поток", tid=1, duration_ns=300 * MS, **fields)
    episode.start.FromNanoseconds(EPOCH_NS + start_ms * MS)
    episode.frames.add(function="handler", file="app.py", line=2)
    return episode


def whole(seconds=(1, 2, 3), stalls=(0,)):
    buffer = TelemetryBuffer(1 << 20)
    buffer.append(readings(seconds))
    runs = {SAMPLING: Run(("fine",)), RECORDER: Run(("coarse",), count=3), TASKS: Run(("task",))}
    return replace(
        profile_of([]),
        data_sets={kind: profile_of([run]).data_sets[SAMPLING] for kind, run in runs.items()},
        telemetry=buffer.telemetry(),
        episodes=tuple(map(stall, stalls)),
    )


def test_readings_are_stored_as_the_sampler_packs_them():
    assert [(name, "<i8") for name in READING_COLUMNS] == READING_FIELDS


def test_telemetry_is_a_ring_of_time_and_of_size():
    buffer, small = TelemetryBuffer(1 << 20), TelemetryBuffer(len(readings([1, 2])))
    buffer.keep_ns = 3 * SECOND
    for second in range(10):
        buffer.append(readings([second]))
        small.append(readings([second]))
    assert seconds_of(buffer.telemetry()) == [7, 8, 9]
    assert seconds_of(buffer.telemetry(EPOCH_NS + 8 * SECOND)) == [9]
    assert seconds_of(small.telemetry()) == [8, 9]


def test_telemetry_stays_in_order_when_the_clock_is_set_back():
    buffer = TelemetryBuffer(1 << 20)
    buffer.append(readings([1, 5, 6]))
    buffer.append(readings([3]))
    assert seconds_of(buffer.telemetry()) == [1, 3]


def test_a_ring_of_samples_holds_its_time_and_counts_no_loss():
    buffer, now_ns = SampleBuffer(), EPOCH_NS
    buffer.keep_ns = 32 * SECOND
    for _ in range(10):
        sampler = Sampler(now_ns)
        for tick in range(20):
            intake.feed(buffer, sampler.batch([SECOND], [Run(("f",), first=tick)]))
        now_ns = sampler.now_ns
    samples = buffer.samples()
    assert samples.span_ns[1] == now_ns
    assert 32 <= samples.count == len(samples.ticks) <= 36
    assert not samples.health.lost_ticks


@pytest.mark.parametrize("limit", [0, 3])
def test_older_finished_threads_merge_and_lose_no_time(limit):
    buffer, now_ns = SampleBuffer(), EPOCH_NS
    buffer.dead_thread_limit = limit
    for round_ in range(5):
        sampler = Sampler(now_ns)
        # The first to be born is the last to finish.
        runs = [Run(("f",), n, 9 - 2 * n, tid=100 * round_ + 10 + n, cpu_ns=7) for n in range(4)]
        intake.feed(buffer, sampler.batch([MS] * 10, [Run(("main",), count=10), *runs]))
        now_ns = sampler.now_ns
    again = SampleBuffer(4096)
    again.dead_thread_limit = limit
    for samples in buffer.samples(), again.load(buffer.samples()) or again.samples():
        names = {thread.name for thread in samples.threads}
        assert names == {"t1", OLDEST_THREADS, *["t410", "t411", "t412"][:limit]}
    samples, cpu_ns = buffer.samples(), Counter()
    for thread, spent in zip(samples.runs.thread, samples.runs.cpu_ns, strict=True):
        cpu_ns[samples.threads[thread].tid] += spent
    assert (cpu_ns[0], cpu_ns.total()) == (7 * (20 - limit), 7 * 20)
    assert samples.count == 5 * (10 + 9 + 7 + 5 + 3)


def test_everything_reads_back_from_a_snapshot_and_from_the_committed_one(tmp_path):
    profile, path = whole(), tmp_path / "all.ynp"
    with path.open("wb") as file:
        write_snapshot(profile, file)
    for found in read_snapshot(path), read_snapshot(SAMPLE):
        for kind, samples in profile.data_sets.items():
            assert spelled(found.data_sets[kind]) == spelled(samples)
        for name, column in profile.telemetry.columns.items():
            assert found.telemetry.columns[name].tolist() == column.tolist()
        assert found.episodes == profile.episodes
    manifest = archive.read_manifest(path)
    assert (manifest.version, manifest.samples) == (1, 2)  # a thread's and a task's, as views show
    only = read_snapshot(path, {TELEMETRY})
    assert (only.data_sets, len(only.telemetry), len(only.episodes)) == ({}, 3, 1)


@pytest.mark.parametrize(
    ("member", "values", "cause"),
    [
        ("telemetry/readings.cpu_ns", [1, 2], "wrong length"),
        ("telemetry/readings.cpu_ns", [1, -2, 3], "out of range"),
        ("telemetry/readings.cpu_ns", [2**62] * 3, "out of range"),
        ("telemetry/readings.process", [0, 0, 1], "out of range"),
        ("telemetry/readings.time_ns", [3, 2, 1], "out of order"),
        ("episodes/episodes.end", [10**6], "out of range"),
        ("episodes/messages.bytes", None, "invalid message"),
        ("recorder/ticks.time_ns", [1], "wrong length"),
    ],
)
def test_damage_is_refused_by_name(tmp_path, member, values, cause):
    path = tmp_path / "bad.ynp"
    with zipfile.ZipFile(SAMPLE) as old, zipfile.ZipFile(path, "w") as new:
        bad = np.array(values, "<i8").tobytes() if values else b"\xff" * len(old.read(member))
        for name in old.namelist():
            new.writestr(name, bad if name == member else old.read(name))
    with pytest.raises(BadSnapshot, match=f"{member.partition('.')[0]}.*{cause}"):
        read_snapshot(path)


def test_a_process_counts_once_in_a_sum():
    first, second = whole([3, 4, 5], [0, 1000]), whole([2, 3], [20, 2000])
    total = combine([("a", first), ("b", whole([4], [0])), ("a", second)])
    assert seconds_of(total.telemetry) == [2, 3, 4, 5, 4]
    assert total.telemetry.columns["process"].tolist() == [0, 0, 0, 0, 1]
    assert total.episodes == tuple(map(stall, [0, 0, 1000, 2000]))
    assert total.data_sets[RECORDER].count == 6


def test_an_episode_is_announced_once_and_goes_only_when_it_has_ended():
    log, told = episodes.EpisodeLog(keep_seconds=1e9), []
    unsubscribe = log.subscribe(told.append)
    log.put("a", stall(0, ongoing=True))
    log.put("a", stall(0))
    unsubscribe()
    log.put("b", stall(5, ongoing=True))
    assert (told, log.episodes()) == ([stall(0, ongoing=True)], (stall(0), stall(5, ongoing=True)))
    log.expire(2 * EPOCH_NS)
    assert log.episodes() == (stall(5, ongoing=True),)
    for number in range(30):
        log.put(number, stall(10 + number, task="x" * 100_000))
    assert log.size_bytes <= episodes.MAX_BYTES
    assert log.episodes()[-1].start == stall(39).start
