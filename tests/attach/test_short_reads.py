"""What ends at an unreadable page is read whole, and what runs into one is not made up."""

import pytest

from tests.attach.staging import compile_c, order
from tests.attach.watching import dump_when, watching

LONG_NAME = "щ" * 3000


@pytest.fixture(scope="module")
def fence(tmp_path_factory):
    return compile_c("fence.c", tmp_path_factory.mktemp("fence") / "fence.so", "-shared", "-fPIC")


def test_objects_and_frames_at_the_end_of_a_mapping(launch, python, fence):
    process = launch("fenced.py", fence, python=python)

    def spinning(threads):
        return threads["a-b"].frames[0].line == 5

    inner, outer, *_ = dump_when(process.pid, spinning, locals=True)["a-b"].frames
    assert (inner.function.name, inner.function.file) == (LONG_NAME, "fenced_source")
    assert (outer.function.name, outer.line) == ("outer_call", 2)
    assert [(each.name, each.value) for each in inner.locals] == [("letters", "'x-y-z'")]
    with watching(process.pid) as watch:
        stacks = watch.more(20).count("names", "a-b")
    assert {names[-2:] for names in stacks} == {("outer_call", LONG_NAME)}
    assert not watch.failed["broken"]

    order(process, "")
    threads = dump_when(process.pid, bool)
    assert [frame.function.name for frame in threads["a-b"].frames] == ["<unreadable>"]
    with watching(process.pid) as watch:
        watch.more(20)
    assert set(watch.count("names", "a-b")) == {("<unreadable>",)}
    assert watch.failed["broken"]
    assert any(names[0] == "<module>" for names in watch.count("names", "MainThread"))
