"""A tap gives each sample once, whatever becomes of the buffer."""

from tests.ynpd.recordings import MS, Run, Sampler, spelled
from ynpd.profile import tap
from ynpd.profile.buffer import SampleBuffer
from ynpd.sessions.intake import feed


def tapped(filling=lambda: None):
    buffer = SampleBuffer()
    return buffer, buffer.tap(filling), Sampler()


def test_ticks_wait_for_their_runs_and_outlast_a_clearing():
    buffer, take, sampler = tapped()
    feed(buffer, sampler.batch([MS] * 2, [Run(("a",), count=2)]))
    feed(buffer, sampler.batch([MS] * 2, [], flushed=False))
    (first,) = take().parts
    assert not take().parts
    feed(buffer, sampler.batch([MS], [Run(("a", "b"), first=2, count=3)]))
    feed(buffer, Sampler(sampler.now_ns).batch([MS], [Run(("c",))]))
    whole = spelled(buffer.samples())
    buffer.clear()
    second, third = take().parts
    assert spelled(first) + spelled(second) + spelled(third) == whole
    assert (whole.total(), take().parts) == (6, [])


def test_cpu_time_that_is_dated_before_a_take_is_not_lost():
    buffer, take, sampler = tapped()
    feed(buffer, sampler.batch([MS] * 2, [Run(("a",), count=2)]))
    take()
    feed(buffer, sampler.batch([], [Run(("a",), count=0, cpu_ns=5)]))
    assert not take().parts
    feed(buffer, sampler.batch([MS], [Run(("a",), first=2), Run(("a",), 3, count=0, cpu_ns=7)]))
    assert take().parts[0].runs.cpu_ns.sum() == 12


def test_a_reader_that_stays_away_is_called_and_then_loses_ticks(monkeypatch):
    monkeypatch.setattr(tap, "FILLING_BYTES", 100)
    monkeypatch.setattr(tap, "LIMIT_BYTES", 1000)
    calls = []
    buffer, take, sampler = tapped(lambda: calls.append(1))
    for tick in range(100):
        feed(buffer, sampler.batch([MS], [Run(("a",), first=tick)]))
    taken = take()
    assert calls
    assert 0 < taken.parts[0].count == 100 - taken.lost_ticks < 30
