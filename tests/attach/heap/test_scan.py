"""A scan finds the sizes and references that the interpreter reports, and no one's data."""

import pytest

from tests import interpreters
from tests.attach.heap.specimens import Specimens
from ynp_attach.cpython.generate import run_probe
from ynp_attach.cpython.table import load_table, releases
from ynp_attach.heap import offsets
from ynp_attach.heap.graph import EdgeKind, NodeKind

# Their references are all that gc.get_referents gives, and no more but for keys.
PLAIN = {"list", "tuple", "dict", "set", "frozenset", "deque", "cell", "method", "traceback"}


@pytest.fixture
def found(launch, python, tmp_path):
    return Specimens(launch("specimens.py", python=python), tmp_path)


def wrong_sizes(found):
    """Some releases count a collector's header for a static type, which has none."""
    return [
        (name, size, found.graph.node_size[node])
        for node, name, size, _ in found.reported()
        if not found.class_of(node).estimated
        and size - found.graph.node_size[node]
        not in ((0, 16) if found.graph.node_kind[node] == NodeKind.CLASS else (0,))
    ]


def check_references(found):
    for node, name, _, referents in found.reported():
        assert found.class_of(node).name == name
        edges = found.edges(node)
        near = {target for _, _, target in edges}
        if name in PLAIN:
            assert {to for kind, _, to in edges if kind != EdgeKind.KEY} <= referents, name
        # These report as their own what their entries or their dict hold.
        if name in ("_lru_cache_wrapper", "Order", "Bare"):
            for _ in range(2):
                near |= {target for each in near for _, _, target in found.edges(each)}
        assert referents <= near, name


def check_containers(found):
    assert found.labels(found["queue"], EdgeKind.ITEM) == list(range(300))
    assert found.labels(found["keyed"], EdgeKind.VALUE) == [""] * 8
    assert len(found.labels(found["ordered"], EdgeKind.KEY)) == 50
    assert len(found.labels(found.follow(found["sets"], 2), EdgeKind.MEMBER)) == 333
    assert len(found.labels(found.follow(found["cached"], "cache"), EdgeKind.VALUE)) == 10


def check_attributes(found):
    assert found.attributes(found["order"]) == found.attributes(found["built"]) == ["body", "lines"]
    assert found.attributes(found["labelled"]) == ["label", "x"]
    assert found.labels(found["namespace"], EdgeKind.ATTRIBUTE) == ["other"]
    assert found.attributes(found["foreign"]) == ["größe"]
    assert found.attributes(found["local"]) == ["session"]
    assert len(found.attributes(found.follow(found["instances"], 0))) == 99
    for _, _, instance in found.edges(found["subclassed"]):
        assert "note" in found.attributes(instance)
        assert not found.class_of(instance).estimated
    order = found.follow(found["order"], "__class__")
    assert (found.name(order), found.graph.node_kind[order]) == ("Order", NodeKind.CLASS)
    assert "tax" in found.attributes(order)
    assert found.name(found.follow(order, "__dict__", "total")) == "Order.total"
    assert found.name(found.follow(0, "__main__")) == "__main__"
    assert "held" in found.attributes(found.follow(0, "__main__"))
    assert found.class_of(found["order"]).module == "__main__"
    assert found.class_of(found["queue"]).module == "collections"


def check_calls(found):
    def variables(name):
        node = found[name]
        if "frame" in found.labels(node, EdgeKind.INTERNAL):
            node = found.follow(node, "frame")
        return set(found.labels(node, EdgeKind.VARIABLE))

    assert variables("closure") == {"captured", "other"}
    captured = found.follow(found["closure"], "captured", "cell_contents")
    assert found.class_of(captured).name == "list"
    assert variables("generator") == {"argument", "local", "item"}
    assert variables("coroutine") == variables("stream") == {"argument"}
    assert found.name(found["coroutine"]) == "coroutine"
    frame = found.follow(found["error"], "__traceback__", "tb_frame")
    assert (found.name(frame), found.labels(frame, EdgeKind.VARIABLE)) == ("failure", ["payload"])


def check_what_is_not_owned(found):
    for _, _, reference in found.edges(found["weak"]):
        assert found["labelled"] not in [target for _, _, target in found.edges(reference)]
    assert found.class_of(found["iterator"]).estimated
    ((kind, _, iterated),) = found.edges(found["iterator"])
    assert (kind, found.class_of(iterated).name) == (EdgeKind.GUESSED, "list")
    outside = found.graph.node_outside
    assert outside[found["pinned"]]
    assert not outside[found["queue"]]


def test_the_graph_is_what_the_interpreter_reports(found):
    assert len(found.facts) > 5000
    assert not found.graph.skipped
    assert wrong_sizes(found) == []
    check_references(found)
    check_containers(found)
    check_attributes(found)
    check_calls(found)
    check_what_is_not_owned(found)
    assert "hunter2" not in repr((found.graph.strings, found.graph.classes))


@pytest.mark.parametrize("python", ["3.8", "3.14t"], indirect=True)
def test_keys_are_kept_on_request_and_values_never(launch, python, tmp_path):
    found = Specimens(launch("specimens.py", python=python), tmp_path, dict_keys=True)
    assert found.labels(found["keyed"], EdgeKind.VALUE) == [
        "'hunter2'",
        'b"raw\'"',
        str(-(1 << 62)),
        "",
        "",
        repr("x" * 48) + "...",
        r"'é\ud800\n'",
        "",
    ]
    foreign = found.follow(found["foreign"], "__dict__")
    assert found.labels(foreign, EdgeKind.VALUE) == ["'hunter2€'", f"{('hunter2' * 7)[:48]!r}..."]
    for place in ("bytes", "cell", "local", "note", "file"):
        assert f"hunter2-{place}" not in repr(found.graph.strings)


def test_numpy_arrays_count_the_buffers_that_they_own(launch, tmp_path):
    found = Specimens(launch("specimens.py", "numpy"), tmp_path)
    sizes = found.graph.node_size
    assert wrong_sizes(found) == []
    assert not found.class_of(found["owner"]).estimated
    assert sizes[found["view"]] < 200 < 120_000 < sizes[found["owner"]]
    assert found.follow(found["view"], "base") == found["owner"]
    assert found.labels(found["boxes"], EdgeKind.ITEM) == [0, 1, 2]


@pytest.mark.parametrize("name", interpreters.SUPPORTED)
def test_a_table_has_what_the_headers_say(name):
    release, table = run_probe(offsets.PROBE, interpreters.require(name).path)
    known = [each for each in releases(offsets.TABLES) if each.series == release.series]
    latest = max(each for each in known if each.version <= release.version)
    assert load_table(latest, offsets.TABLES) == table
