"""The sums of what samplers deliver."""

import numpy as np
import pytest

from ynp_attach import records
from ynpd.sessions.totals import ReadingTotals, TickTotals


def second_at(hertz, first=False):
    ticks = np.zeros(hertz, records.TICK_FIELDS)
    ticks["weight_ns"] = 10**9 // max(hertz, 1)
    return records.Batch(first, False, [], [], {}, ticks.tobytes(), b"", hertz, {}, {})


def reading(**values):
    row = np.zeros(1, records.READING_FIELDS)
    for name, value in values.items():
        row[name] = value
    return row.tobytes()


def test_the_recent_rate_forgets_the_past_and_earlier_samplers():
    totals = TickTotals()
    for hertz in [100] * 63 + [50] * 20:
        totals = totals.plus(second_at(hertz))
    assert totals.recent_rate_hz == pytest.approx(50)
    totals = totals.plus(second_at(0, first=True))
    assert totals.recent_rate_hz is None
    totals = totals.plus(second_at(10))
    assert (totals.recent_rate_hz, totals.whole) == (10, (7310, 84 * 10**9))


def test_a_sum_is_withheld_while_unknown_and_then_goes_on():
    totals = ReadingTotals()
    assert totals.known() == {}
    totals = totals.plus(reading(cpu_ns=5, threads=9) + reading(cpu_ns=-1, threads=2))
    assert (totals.known().get("cpu_ns"), totals.known()["threads"]) == (None, 2)
    totals = totals.plus(b"").plus(reading(cpu_ns=3, threads=-1))
    assert (totals.known()["cpu_ns"], totals.known().get("threads")) == (8, None)
