"""The live buffer keeps what it is given, within its limit."""

import threading
import tracemalloc
from collections import Counter

from hypothesis import given

from tests.ynpd.recordings import (
    EPOCH_NS,
    MS,
    SAMPLING,
    Run,
    Sampler,
    profile_of,
    recordings,
    spelled,
)
from ynpd.profile.buffer import SampleBuffer
from ynpd.sessions.intake import feed


def busy_batch(sampler, first, ticks, flushed=True):
    runs = [Run(("main", f"f{tick % 5}"), first=tick) for tick in range(first, first + ticks)]
    return sampler.batch([MS] * ticks, runs, flushed=flushed)


@given(recordings())
def test_samples_come_back_as_they_went_in(recording):
    runs, weights_ns = recording
    samples = profile_of(runs, weights_ns).data_sets[SAMPLING]
    assert spelled(samples) == Counter(
        (EPOCH_NS + sum(weights_ns[: tick + 1]), run.tid, run.stack, run.state, run.gil)
        for run in runs
        for tick in range(run.first, run.first + run.count)
    )
    assert sorted(samples.runs.cpu_ns) == sorted(run.cpu_ns for run in runs)


def test_an_unused_buffer_is_empty():
    buffer = SampleBuffer()
    assert (buffer.summary().span_ns, buffer.summary().samples) == (None, 0)
    assert (buffer.samples().span_ns, buffer.samples().count) == (None, 0)


def test_the_achieved_rate_leaves_out_the_time_between_starts():
    buffer = SampleBuffer()
    buffer.configure(rate_hz=100, clock=1)
    for start_ns in (EPOCH_NS, EPOCH_NS + 5000 * MS):
        faults = {"lost": {"late": 2, "never": 0}, "failed": {"torn": 1}}
        feed(buffer, Sampler(start_ns).batch([20 * MS] * 2, [Run(("a",), count=2)], **faults))
    summary = buffer.summary()
    assert (summary.span_ns, summary.samples) == ((EPOCH_NS + 20 * MS, EPOCH_NS + 5040 * MS), 4)
    health = summary.health
    assert (health.requested_rate_hz, health.achieved_rate_hz, health.ticks) == (100, 50, 4)
    assert (dict(health.lost_ticks), dict(health.failed_reads)) == ({"late": 4}, {"torn": 2})


def test_ticks_that_may_lack_runs_are_not_shown():
    buffer, sampler = SampleBuffer(), Sampler()
    feed(buffer, busy_batch(sampler, 0, 3))
    feed(buffer, busy_batch(sampler, 3, 2, flushed=False))
    assert (len(buffer.samples().ticks), buffer.samples().count) == (3, 3)
    feed(buffer, sampler.batch([], []))
    assert (len(buffer.samples().ticks), buffer.samples().count) == (5, 5)


def test_clearing_cuts_the_runs_that_span_it_and_keeps_the_numbering():
    buffer, sampler = SampleBuffer(), Sampler()
    feed(buffer, Sampler().batch([MS], [Run(("older",))]))
    runs = [Run(("main", "secret"), tid=2)]
    feed(buffer, sampler.batch([MS] * 3, runs, flushed=False, lost={"late": 1}))
    buffer.clear()
    assert (buffer.summary().span_ns, buffer.summary().samples) == (None, 0)
    feed(buffer, sampler.batch([MS], [Run(("main",), count=4, cpu_ns=400)]))
    samples = buffer.samples()
    assert [key[:3] for key in spelled(samples)] == [(EPOCH_NS + 4 * MS, 1, ("main",))]
    assert ([f.name for f in samples.functions], samples.runs.cpu_ns.sum()) == (["main"], 100)
    assert not samples.health.lost_ticks


def test_past_the_limit_the_oldest_ticks_go_and_health_says_so():
    buffer, sampler = SampleBuffer(limit_bytes=20_000), Sampler()
    for first in range(0, 5000, 50):
        feed(buffer, busy_batch(sampler, first, 50, flushed=False))
        assert buffer.summary().size_bytes <= 20_000
    feed(buffer, sampler.batch([], [Run(("idle",), count=5000, tid=2)]))
    samples, summary = buffer.samples(), buffer.summary()
    lost = summary.health.lost_ticks["buffer_full"]
    assert 0 < lost < 5000
    assert summary.health.ticks == 5000 - lost
    assert summary.span_ns == samples.span_ns == (EPOCH_NS + (lost + 1) * MS, EPOCH_NS + 5000 * MS)
    assert sorted(key[:3] for key in spelled(samples)) == [
        (EPOCH_NS + (tick + 1) * MS, *sample)
        for tick in range(lost, 5000)
        for sample in ((1, ("main", f"f{tick % 5}")), (2, ("idle",)))
    ]


def test_ever_new_functions_stacks_and_threads_stay_within_the_limit():
    limit = 300_000
    buffer = SampleBuffer(limit)
    tracemalloc.start()
    try:
        for start in range(120):
            runs = [Run(("main", f"f{start}.{n}"), tid=100 * start + n) for n in range(50)]
            feed(buffer, Sampler(EPOCH_NS + start * MS).batch([MS], runs))
        used, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert used < 1.2 * limit
    names = {function.name for function in buffer.samples().functions}
    assert {"main", "f119.0"} <= names
    assert "f0.0" not in names


def test_reading_while_another_thread_appends_gives_whole_ticks():
    buffer, sampler = SampleBuffer(limit_bytes=200_000), Sampler()
    batches = [busy_batch(sampler, first, 20, first % 60 == 0) for first in range(0, 20_000, 20)]
    feeder = threading.Thread(target=lambda: [feed(buffer, batch) for batch in batches])
    feeder.start()
    feeding = True
    while feeding:
        feeding = feeder.is_alive()
        samples = buffer.samples()
        assert sorted(samples.runs.first_tick.tolist()) == list(range(len(samples.ticks)))
    assert samples.span_ns[1] == EPOCH_NS + 20_000 * MS
