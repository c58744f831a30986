"""Batches become samples, whatever their numbering and text."""

from dataclasses import replace

from tests.ynpd.recordings import EPOCH_NS, MS, Run, Sampler, spelled
from ynp_attach import records
from ynpd.profile.buffer import SampleBuffer
from ynpd.sessions import intake


def samples_of(*batches):
    buffer = SampleBuffer()
    for batch in batches:
        intake.feed(buffer, batch)
    return buffer.samples()


def test_numbers_mean_something_new_after_renumbering():
    samples = samples_of(
        Sampler().batch([MS], [Run(("main", "a"), tid=1)]),
        Sampler(EPOCH_NS + 9 * MS).batch([MS], [Run(("b",), tid=2), Run(("main", "a"), tid=1)]),
    )
    assert {key[:3] for key in spelled(samples)} == {
        (EPOCH_NS + MS, 1, ("main", "a")),
        (EPOCH_NS + 10 * MS, 2, ("b",)),
        (EPOCH_NS + 10 * MS, 1, ("main", "a")),
    }
    assert (len(samples.functions), len(samples.stacks), len(samples.threads)) == (3, 3, 2)


def test_equal_functions_and_stacks_under_several_numbers_become_one():
    batch = Sampler().batch([MS], [Run(("a", "b")), Run(("c", "d"), tid=2)])
    samples = samples_of(replace(batch, functions=batch.functions[:2] * 2))
    assert (len(samples.functions), len(samples.stacks), samples.count) == (2, 2, 2)


def test_a_reused_tid_is_another_thread_and_a_renamed_one_is_not():
    first, second = Sampler(), Sampler()
    samples = samples_of(
        first.batch([MS], [Run(("a",))], names={1: "python"}),
        first.batch([MS], [Run(("a",), first=1)], names={1: "early"}),
        second.batch([MS], [Run(("a",))], names={1: "worker"}),
        second.batch([MS], [Run(("a",), first=1)], names={1: "heir"}, birth=2),
    )
    assert [(t.tid, t.birth, t.name) for t in samples.threads] == [(1, 1, "worker"), (1, 2, "heir")]


def test_lone_surrogates_are_spelled_out_and_other_text_is_kept():
    function = records.Function("é\ud800", "мод", "/caf\udce9/𠀀.py")
    samples = samples_of(Sampler().batch([MS], [Run(((function, 1),))], names={1: "\udfff"}))
    found = samples.functions[0]
    assert (found.name, found.module, found.file) == ("é\\ud800", "мод", "/caf\\udce9/𠀀.py")
    assert samples.threads[0].name == "\\udfff"


def test_cpu_time_after_the_last_tick_is_kept():
    runs = [Run(("a",), cpu_ns=5), Run(("a",), first=1, count=0, cpu_ns=7)]
    samples = samples_of(Sampler().batch([MS], runs))
    assert (samples.count, samples.runs.cpu_ns.sum()) == (1, 12)
