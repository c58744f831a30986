"""What a push holds, as the servers read it."""

from collections import Counter
from functools import partial

import pytest
from hypothesis import given

from tests.ynpd.fleet.push_servers import READERS
from tests.ynpd.recordings import EPOCH_NS, MS, SAMPLING, Run, profile_of, recordings
from ynpd.fleet.push.dialects import Labels, Otlp, Pyroscope, packed
from ynpd.fleet.push.pieces import MAX_BYTES, MAX_STACKS, by_clock, pieces

LABELS = Labels("shop", "web-1", "shop.service", {})
both = pytest.mark.parametrize("dialect", [Pyroscope(), Otlp()], ids=["pyroscope", "otlp"])


def pushed(dialect, profile, labels=LABELS):
    return [
        body and READERS[dialect.path](dialect.query(selection, labels, part), packed(body))
        for selection in by_clock(profile.data_sets[SAMPLING])
        for part, body in enumerate(pieces(selection, partial(dialect.encode, labels=labels)), 1)
    ]


@both
@given(recordings())
def test_each_stack_has_its_time_on_both_clocks(dialect, recording):
    runs, weights_ns = recording
    expected = {"cpu": Counter(), "wall": Counter()}
    for run in runs:
        stack = tuple(f"app.{name}" for name in run.stack)
        expected["cpu"][stack] += run.cpu_ns
        expected["wall"][stack] += sum(weights_ns[run.first :][: run.count])
    pushes = pushed(dialect, profile_of(runs, weights_ns))
    assert {p.clock: p.stacks for p in pushes} == {k: +v for k, v in expected.items() if +v}
    assert {(p.start_ns, p.end_ns) for p in pushes} <= {(EPOCH_NS, EPOCH_NS + sum(weights_ns))}


@both
def test_too_many_stacks_are_divided(dialect):
    runs = [Run((f"a{n // 200}", f"b{n % 200}")) for n in range(MAX_STACKS + 1)]
    first, second = pushed(dialect, profile_of(runs))
    assert list((first.stacks + second.stacks).values()) == [10 * MS] * len(runs)
    assert second.labels.get("part") == ("2" if dialect.name == "pyroscope" else None)


@both
def test_too_many_bytes_are_divided_and_only_what_cannot_fit_is_left_out(dialect):
    runs = [Run((letter * (MAX_BYTES // 3),)) for letter in "abc"] + [Run(("d" * MAX_BYTES,))]
    *fitting, left_out = pushed(dialect, profile_of(runs))
    assert (sum(len(each.stacks) for each in fitting), left_out) == (3, None)


def test_names_stay_the_text_of_their_labels():
    labels = Labels("счёт{a=b}&x", "h,unit=x", "u}.service", {})
    profile = profile_of([Run(("𠀀",))])
    (ours,), (theirs,) = pushed(Pyroscope(), profile, labels), pushed(Otlp(), profile, labels)
    assert ours.labels == {
        "service_name": "_____a_b__x",
        "app_name": "счёт_a=b_&x",
        "host": "h_unit=x",
        "unit": "u_.service",
    }
    assert list(theirs.labels.values()) == [labels.app_name, labels.host, labels.unit]
    assert list(ours.stacks) == list(theirs.stacks) == [("app.𠀀",)]
