"""The roots of a copy are what the target itself knows of: objects, modules, threads, frames."""

import ctypes
import os
import random
from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests import interpreters
from tests.attach.heap.census import Census, crowded
from ynp_attach.errors import UnsupportedPython
from ynp_attach.heap.graph import EdgeKind, NodeKind
from ynp_attach.heap.roots import Torn, find_roots


def only(*names):
    return pytest.mark.parametrize("python", names, indirect=True)


@pytest.fixture
def census(launch, python, tmp_path):
    return Census(launch("census.py", python=python), tmp_path)


@pytest.fixture(scope="module", params=interpreters.SUPPORTED)
def at_rest(request, tmp_path_factory):
    python = interpreters.require(request.param)
    with crowded(python, tmp_path_factory.getbasetemp()) as census:
        yield SimpleNamespace(python=python, value=census.value, roots=census.roots())


def thread_named(roots, name):
    (found,) = [each for each in roots.holders[0].holders if each.name == name]
    assert found.kind is NodeKind.THREAD
    return found


def assert_tracks_what_the_target_does(census):
    census.do("gc.disable()")
    before = set(census.value("tracked()"))
    frozen = census.value("gc.get_freeze_count()")
    found = census.roots().tracked.tolist()
    assert len(found) == len(set(found))
    assert set(census.value("[id(o) for o in orders] + [id(o.lines) for o in orders]")) <= {*found}
    # The question itself needs a few objects.
    assert len(before - {*found}) < 10
    assert len({*found} - before) < 10 + frozen


def test_the_tracked_objects_are_those_of_get_objects(census):
    census.do("[Ring() for _ in range(5000)] and gc.collect()")  # leaves freed blocks behind
    assert_tracks_what_the_target_does(census)


@only("3.8", "3.14t")
def test_a_debugging_allocator_moves_no_object_out_of_sight(launch, python, tmp_path):
    process = launch("census.py", python=python, env=os.environ | {"PYTHONMALLOC": "debug"})
    assert_tracks_what_the_target_does(Census(process, tmp_path))


def test_frozen_objects_and_those_of_a_thread_that_ended_are_found(at_rest):
    own = at_rest.value("[id(each) for each in abandoned + orders]")
    assert set(own) <= set(at_rest.roots.tracked.tolist())


@only("3.14t")
def test_objects_in_pages_and_segments_of_their_own_are_found(census):
    sizes = (100, 5000, 200_000, 5_000_000)
    census.do(f"ids.update(large=[tuple([orders] * size) for size in {sizes}])")
    own = census.value("[id(each) for each in ids['large']]")
    assert set(own) <= set(census.roots().tracked.tolist())


def test_the_root_holds_every_module_and_main_first(at_rest):
    own = at_rest.value("{name: id(m) for name, m in sys.modules.items() if m is not None}")
    references = at_rest.roots.holders[0].references
    assert references[0][:2] == (EdgeKind.ROOT, "__main__")
    assert {name: address for _, name, address in references} == own


def test_a_thread_holds_its_frames_and_they_their_variables(at_rest):
    ids = at_rest.value("ids")
    thread = thread_named(at_rest.roots, "holder")
    frames = {frame.name.split()[0].split(".")[-1]: frame for frame in thread.holders}
    assert list(frames)[2:6] == ["run", "hold", "call", "generate"]
    assert frames["call"].name.startswith("call (census.py:")
    assert (EdgeKind.VARIABLE, "in_local", ids["in_local"]) in frames["hold"].references
    assert (EdgeKind.VARIABLE, "in_generator", ids["in_generator"]) in frames["generate"].references
    if at_rest.python.minor >= 11:
        assert (EdgeKind.INTERNAL, "value stack", ids["on_stack"]) in frames["hold"].references


@only("3.8", "3.15")
def test_a_deep_stack_is_whole(census):
    census.do("sys.setrecursionlimit(9000), threading.stack_size(1 << 26)")
    census.do("settled(descend, 5000, name='deep')")
    frames = thread_named(census.roots(), "deep").holders
    assert sum(frame.name.startswith("descend ") for frame in frames) == 5001


@only("3.8", "3.11", "3.13", "3.15")
@pytest.mark.parametrize("link", ["0", "id(orders[0]) - 16", "1 << 60"])
def test_a_list_that_does_not_close_is_torn(census, link):
    census.do(f"relink({link})")
    with pytest.raises(Torn, match="garbage collector"):
        census.roots()


@only("3.8", "3.14", "3.14t")
def test_random_damage_is_survived(census):
    census.do("settled(hold, name='holder'), start(stick) and forever.wait()")
    chance, pid = random.Random(8), census.process.pid
    with census.copy() as (copy, runtime):
        reads, read = [], copy.read
        copy.read = lambda address, size: reads.append(address & ~7) or read(address, size)
        tracked = find_roots(copy, runtime, pid).tracked.tolist()
        copy.read = read
        segments = {at & -max(runtime.layout.mi_segment_size, 8) for at in tracked}
        headers = [at + 8 * chance.randrange(600) for at in sorted(segments)[:20] * 200]
        places = [sorted(set(reads)), [at - 16 for at in tracked], headers]
        outcomes = set()
        for attempt in range(90):
            addresses = chance.sample(places[attempt % 3], chance.choice([1, 10, 100]))
            words = [word for at in addresses if (word := _word(copy, at)) is not None]
            saved = [word.value for word in words]
            for word in words:
                word.value = chance.choice([0, 1, 2**64 - 1, 2**31, *addresses[:3]])
            with suppress(Torn, UnsupportedPython):
                outcomes.add(len(find_roots(copy, runtime, pid).tracked))
            for word, value in zip(words, saved, strict=True):
                word.value = value
        assert outcomes
        assert find_roots(copy, runtime, pid).tracked.tolist() == tracked


def _word(copy, address):
    """The word of the copy that stands for the target's, to be overwritten."""
    for start, end, place in zip(copy.starts, copy.ends, copy.places, strict=True):
        if int(start) <= address <= int(end) - 8:
            return ctypes.c_uint64.from_address(int(place) + address - int(start))
    return None
