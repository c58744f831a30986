"""A capture counts what the target itself has, whatever that is doing when it is stopped."""

import signal
from collections import Counter
from functools import partial

import numpy as np
import pytest

from tests import interpreters
from tests.attach.heap.census import LONG, Census, crowded
from ynp_attach.errors import AttachError
from ynp_attach.heap import capture
from ynp_attach.heap.copying.copy import PauseTooLong
from ynp_attach.heap.graph import NodeKind

one_python = pytest.mark.parametrize("python", ["3.12"], indirect=True)


@pytest.fixture
def census(launch, python, tmp_path):
    return Census(launch("census.py", python=python), tmp_path)


def take(census, max_pause=LONG, **options):
    with census.target() as target:
        return capture.take_heap(target, max_pause=max_pause, tmpdir=census.tmpdir, **options)


@pytest.fixture(scope="module", params=interpreters.SUPPORTED)
def at_rest(request, tmp_path_factory):
    """A target whose threads all wait, and a capture of it."""
    with crowded(interpreters.require(request.param), tmp_path_factory.getbasetemp()) as census:
        census.do("nest()")
        yield census, take(census)


def counts(graph):
    found = Counter()
    rows = graph.node_class[graph.node_class >= 0]
    for class_, count in zip(graph.classes, np.bincount(rows).tolist(), strict=False):
        found[class_.name] += count
    return found


def holders(graph, address):
    """The nodes that are no objects from which the object is reached, not through a module."""
    sources = np.searchsorted(graph.node_edges_end, np.arange(len(graph.edge_target)), "right")
    (level,) = np.nonzero(graph.node_address == address)
    for _ in range(6):
        level = np.unique(sources[np.isin(graph.edge_target, level)])
        if len(found := level[graph.node_kind[level] >= NodeKind.THREAD]):
            return [graph.strings[row] for row in graph.node_name[found]]
    return []


def test_counts_equal_the_targets_own(at_rest):
    census, taken = at_rest
    found, own = counts(taken.graph), {"Order": 3000, "Point": 2000, "Abandoned": 5000, "Ring": 123}
    assert {name: found[name] for name in own} == own
    assert (taken.attempts, dict(taken.graph.skipped)) == (1, {})
    assert 0 < taken.rss_file_bytes < taken.rss_bytes
    assert census.value("len(orders)") == 3000


@pytest.mark.parametrize("name", ["3.8", "3.11", "3.14t"])
def test_a_table_of_types_in_c_is_no_instance(launch, name, tmp_path):
    """These modules have such tables. Debian's 3.11 has addresses as low as counts."""
    for python in {interpreters.require(name), *interpreters.every(name)}:
        census = Census(launch("census.py", python=python), tmp_path)
        census.do("[__import__(name) for name in ('socket', 'decimal', 'unicodedata')]")
        census.do("ids.update(capsule=lookalike())")
        graph = take(census).graph
        found = counts(graph)
        assert [found[each] for each in ("OSError", "InvalidOperation", "Ring")] == [0, 0, 0]
        assert (found["UCD"], dict(graph.skipped)) == (1, {})  # 3.8 never readies that type


def test_what_only_a_thread_has_is_held_by_it(at_rest):
    census, taken = at_rest
    ids, graph = census.value("ids"), taken.graph
    for name, function in [("in_local", "hold"), ("in_cell", "hold"), ("in_generator", "generate")]:
        (frame,) = holders(graph, ids[name])
        assert frame.split()[0].endswith(function)
    assert "holder" in holders(graph, ids["in_exception"])


@pytest.mark.parametrize("work", ["start(churn), start(come_and_go)", "start(collect)"])
def test_a_busy_target_is_counted_exactly(census, work):
    census.do(work)
    tell = census.process.send_signal
    found = counts(take(census, released=partial(tell, signal.SIGSTOP)).graph)  # to spare the CPU
    tell(signal.SIGCONT)
    assert (found["Order"], found["Point"]) == (3000, 2000)
    assert census.value("len(orders)") == 3000


@pytest.mark.parametrize(
    ("python", "thread"),
    [*((name, "other") for name in interpreters.SUPPORTED), ("3.8", "first"), ("3.15", "first")],
    indirect=["python"],
)
def test_the_garbage_of_a_collection_that_is_held_up_is_counted(census, thread):
    census.do("stick()" if thread == "first" else "start(stick) and forever.wait()")
    found = counts(take(census).graph)
    assert (found["Order"], found["Stuck"], found["Ring"]) == (3000, 1, 100)


def test_a_sub_interpreter_is_counted_too(at_rest):
    graph = at_rest[1].graph
    assert (counts(graph)["Nested"], counts(graph)["Order"]) == (700, 3000)
    labels = graph.edge_label[: graph.node_edges_end[0]]
    assert {"__main__", "<interpreter 1> __main__"} <= {graph.strings[row] for row in labels}


def watch_copies(monkeypatch, after=lambda copy: None):
    """Return the limit and the pause of each copy, as they are taken."""
    copies, real = [], capture.copy_memory

    def copy_memory(target, **options):
        copy = real(target, **options)
        after(copy)
        copies.append((options["max_pause"], copy.pause_ns))
        return copy

    monkeypatch.setattr(capture, "copy_memory", copy_memory)
    return copies


@one_python
def test_a_torn_copy_is_taken_again_within_the_same_max_pause(census, monkeypatch):
    link = census.value("relink(0)")
    copies = watch_copies(monkeypatch, lambda _: census.do(f"relink({link})"))
    released = []
    taken = take(census, released=lambda: released.append(len(copies)))
    (_, first), (limit, second) = copies
    assert (taken.attempts, taken.pause_ns, released) == (2, first + second, [2])
    assert limit == pytest.approx(LONG - first / 1e9, abs=1e-9)
    assert counts(taken.graph)["Order"] == 3000


@one_python
def test_a_heap_that_stays_torn_is_given_up(census):
    census.do("relink(0)")
    with pytest.raises(AttachError, match=f"None of {capture.MAX_ATTEMPTS} copies .* was whole"):
        take(census)
    assert census.value("len(orders)") == 3000


@one_python
def test_no_copy_is_begun_that_the_rest_of_max_pause_cannot_hold(census, monkeypatch):
    census.do("relink(0)")
    copies = watch_copies(monkeypatch, lambda copy: setattr(copy, "pause_ns", LONG * 600_000_000))
    with pytest.raises(PauseTooLong, match="bad moment"):
        take(census)
    assert len(copies) == 1
