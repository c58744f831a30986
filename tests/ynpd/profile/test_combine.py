"""Joining the profiles of sessions, and loading samples back into a buffer."""

import io
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from tests.ynpd.recordings import MS, SAMPLING, Run, profile_of, recordings, spelled
from ynp.v1 import common_pb2, view_pb2
from ynpd.profile.buffer import BUFFER_FULL, SampleBuffer
from ynpd.profile.combine import combine
from ynpd.profile.snapshot import write_snapshot
from ynpd.server.splitting import PART_BYTES, split_coverage


def test_processes_add_up_and_rates_do_not():
    first = profile_of([Run(("a",), count=10)], lost={"late": 1})
    second = profile_of([Run(("b",), count=30)], lost={"late": 2}, failed={"broken": 1})
    whole = combine([(1, first), (2, second), (3, profile_of([]))])
    samples = whole.data_sets[SAMPLING]
    assert len(whole.processes) == 2
    assert sorted(thread.process for thread in samples.threads) == [0, 1]
    assert (samples.count, samples.health.ticks) == (40, 40)
    assert round(samples.health.achieved_rate_hz) == 100
    assert (samples.health.lost_ticks, samples.health.failed_reads) == ({"late": 3}, {"broken": 1})


def test_the_finer_recording_has_the_time_that_both_cover():
    coarse = profile_of([Run(("coarse",), count=10, cpu_ns=100 * MS)])
    fine = profile_of([Run(("fine",), count=30, cpu_ns=30 * MS)], [MS] * 30)
    samples = combine([(1, coarse), (1, fine)]).data_sets[SAMPLING]
    assert (samples.count, samples.health.ticks) == (37, 37)
    assert samples.ticks.weight_ns.sum() == samples.runs.cpu_ns.sum() == 100 * MS


@given(st.lists(st.lists(st.integers(1, 20), min_size=1, max_size=10), min_size=2, max_size=4))
def test_no_moment_counts_twice(all_weights):
    parts = [(1, profile_of([Run(("a",), count=len(w))], w)) for w in all_weights]
    ticks = combine(parts).data_sets[SAMPLING].ticks
    pairs = zip(ticks.time_ns.tolist(), ticks.weight_ns.tolist(), strict=True)
    moments = [moment for end, weight in pairs for moment in range(end - weight, end)]
    assert len(moments) == len(set(moments)) > 0


def test_thousands_of_long_commands_fit_a_snapshot_and_messages():
    process = common_pb2.Process(command=["\x01" * 30] * 2000)
    one = replace(profile_of([Run(("a",))]), processes=(process,))
    whole = combine([(number, one) for number in range(2300)])
    assert len(write_snapshot(whole, io.BytesIO()).processes) == 2300

    coverage, joined = view_pb2.Coverage(samples=3, processes=[process] * 100), view_pb2.Coverage()
    for part in split_coverage(coverage):
        assert part.ByteSize() <= PART_BYTES
        joined.MergeFrom(part)
    assert joined == coverage


@given(recordings())
def test_a_buffer_takes_back_what_it_gave(recording):
    before = profile_of(*recording, lost={"late": 4}).data_sets[SAMPLING]
    buffer = SampleBuffer()
    buffer.load(before)
    after = buffer.samples()
    assert (spelled(after), after.health) == (spelled(before), before.health)
    assert (buffer.summary().samples, after.runs.cpu_ns.sum()) == (
        before.count,
        before.runs.cpu_ns.sum(),
    )


def test_a_smaller_buffer_keeps_the_newest_of_what_it_takes_back():
    runs = [Run((f"f{tick % 3}",), first=tick) for tick in range(5000)]
    before = profile_of([*runs, Run(("idle",), count=5000, tid=2)]).data_sets[SAMPLING]
    buffer = SampleBuffer(32 << 10)
    buffer.load(before)
    after = buffer.samples()
    assert 0 < len(after.ticks) == 5000 - after.health.lost_ticks[BUFFER_FULL] < 5000
    assert after.count == buffer.summary().samples == 2 * len(after.ticks)
    assert after.span_ns[1] == before.span_ns[1]
    assert spelled(after) <= spelled(before)
