"""The classes, dominators, paths and diff of small heaps."""

import sys

import pytest

from tests.ynpd.heaps import Closure, Extension, Instance, graph_of, texts
from ynp.v1 import heap_pb2 as pb
from ynp_attach.heap.graph import EdgeKind
from ynpd.analysis.heap import views
from ynpd.analysis.heap.build import build_heap
from ynpd.profile.errors import BadRequest


def heap_of(**names):
    heap = build_heap(graph_of({"app": names}, dict_keys=True))
    return heap, heap.totals


def paths(heap, **request):
    return views.paths(*heap, pb.GetPathsRequest(**request))


def diff(old, new):
    return views.diff(*old, *new, pb.GetHeapDiffRequest())


def test_a_class_retains_each_byte_once():
    nested = Instance("Box", inner=Instance("Box", inner=b"." * 1000))
    heap = heap_of(box=nested, tree=Extension("Tree", 64))
    rows = {row.name: row for row in views.classes(*heap, pb.GetClassesRequest()).rows}
    assert (rows["Box"].count, rows["Box"].shallow_bytes) == (2, 96)
    assert rows["Box"].retained_bytes == 96 + sys.getsizeof(b"." * 1000)
    assert [name for name, row in rows.items() if row.estimated] == ["Tree"]
    assert (heap[1].objects, heap[1].estimated_bytes) == (6, 64)
    limited = views.classes(*heap, pb.GetClassesRequest(limit=2))
    assert (list(limited.rows), limited.total_rows) == (list(rows.values())[:2], 5)


def test_dominators_show_the_largest_and_count_the_rest():
    heap = heap_of(small=[b"." * 10], large=[b"." * 9000, b"." * 2000, b"." * 5000])
    rows = views.dominators(*heap, pb.GetDominatorsRequest(limit=6)).rows
    assert [(row.depth, row.via) for row in rows] == [
        *enumerate(["", "app", "app.__dict__", "app.large", "[0]"]),
        (4, "[2]"),
    ]
    large = rows[3]
    assert (large.children, large.omitted_children) == (3, 1)
    assert (large.omitted_bytes, large.node.retained_objects) == (sys.getsizeof(b"." * 2000), 4)
    below = views.dominators(*heap, pb.GetDominatorsRequest(node_id=rows[2].node.id, depth=1)).rows
    assert [row.via for row in below] == ["app.__dict__", "app.large", "app.small"]


def linked(count):
    head = None
    for _ in range(count):
        head = Instance("Link", next=head)
    return head


def test_a_linked_list_leaves_rows_for_the_other_dominators():
    heap = heap_of(head=linked(1000), cache=texts(30))
    ways = [row.via for row in views.dominators(*heap, pb.GetDominatorsRequest(limit=12)).rows]
    assert ways[3:8] == ["app.head", *["Link.next"] * 3, "app.cache"]
    alone = views.dominators(*heap_of(head=linked(1000)), pb.GetDominatorsRequest(limit=12))
    assert len(alone.rows) == 12


def test_the_rows_of_a_class_share_no_byte():
    heap = heap_of(head=linked(1000))
    rows = paths(heap, class_name="Link").rows
    assert [(row.path.text, row.retained_bytes, row.contents[0].count) for row in rows] == [
        ("app.head -> Link.next", 999 * 48 + sys.getsizeof(None), 999),
        ("app.head", 48, 1),
    ]


def test_the_ways_in_which_a_class_is_held():
    cache = {key: [Instance("Order", body=text)] for key, text in zip("ab", texts(2), strict=True)}
    cache["orders"] = [Instance("Order", body="." * 5000)]
    heap = heap_of(cache=cache, last=Instance("Order"))
    for pattern in "Order", "app.Order", "*rde?":
        assert [(row.path.text, row.count) for row in paths(heap, class_name=pattern).rows] == [
            ("app.cache -> ['orders'] -> [0]", 3),
            ("app.last", 1),
        ]
    first = paths(heap, class_name="str").rows[0]
    assert first.path.text == "app.cache -> ['orders'] -> [0] -> Order.body"


def test_the_ways_in_which_an_object_is_held():
    order = Instance("Order")
    order.edges.append((EdgeKind.ATTRIBUTE, "own", [order]))
    heap = heap_of(queue=[order] * 3, handle=Closure("handle", order=order), last=order)
    reply = paths(heap, object=hex(id(order)).upper())
    assert [row.path.text for row in reply.rows] == [
        "app.last",
        "app.queue -> [0]",
        "app.handle -> closure order",
    ]
    assert paths(heap, object=str(reply.rows[0].path.steps[-1].node.id)) == reply
    assert paths(heap, object=str(id(order))) == reply
    assert paths(heap, object=hex(id(order)), limit=1).total_rows == 3


def test_a_long_path_keeps_its_ends():
    head = last = Instance("Last")
    for _ in range(1000):
        head = Instance("Link", next=head)
    path = paths(heap_of(head=head), object=hex(id(last))).rows[0].path
    assert path.text == "app.head -> Link.next (10 times) -> (978 more) -> Link.next (12 times)"
    assert len(path.steps) + path.omitted_steps == 1002


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"class_name": "Nothing"}, "matches 'Nothing'"),
        ({"class_name": "[z-a"}, "matches"),
        ({"object": "9" * 20}, "no node 9"),
        ({"object": "0x10"}, "is at 0x10"),
        ({"object": "0x0"}, "is at 0x0"),
        ({"object": "-1"}, "neither"),
        ({"object": ""}, "neither"),
    ],
)
def test_a_subject_that_is_not_there(asked, cause):
    with pytest.raises(BadRequest, match=cause):
        paths(heap_of(x=[]), **asked)


def test_a_diff_blames_what_grew_and_not_what_is_large():
    def service(sessions, **more):
        steady = dict(enumerate(texts(5000)))
        return heap_of(service=Instance("Service", table=steady, sessions=texts(sessions)), **more)

    old, new = service(0, gone=b"." * 900), service(100, fresh=b"." * 5000)
    reply = diff(old, new)
    assert [(row.name, row.old_count, row.new_count) for row in reply.retainers] == [
        ("app.service -> Service.sessions", 1, 101),
        ("app.fresh", 0, 1),
        ("app.gone", 1, 0),
    ]
    change = sum(row.new_bytes - row.old_bytes for row in reply.retainers)
    assert change == new[1].heap_bytes - old[1].heap_bytes
    assert [row.name for row in reply.classes] == ["str", "bytes", "list"]
    assert reply.classes[0].new_count - reply.classes[0].old_count == 100
    cut = views.diff(*old, *new, pb.GetHeapDiffRequest(limit=1))
    assert (
        (len(cut.retainers), cut.total_retainers) == (len(cut.classes), cut.total_classes) == (1, 3)
    )
    assert not diff(new, new).retainers
    assert not diff(new, new).classes


def test_a_diff_leaves_out_indexes_and_keys():
    old = heap_of(workers={"a": Instance("Worker", history=texts(10))})
    new = heap_of(workers={key: Instance("Worker", history=texts(300)) for key in "bc"})
    assert diff(old, new).retainers[0].name == "app.workers -> [*] -> Worker.history"


def test_a_diff_follows_a_local_from_one_line_to_the_next():
    old, new = (
        build_heap(graph_of({}, {f"pool-{n}": {f"run (a.py:{n})": {"seen": texts(100 * n)}}}))
        for n in (1, 2)
    )
    (row,) = diff((old, old.totals), (new, new.totals)).retainers
    assert row.name == "<thread pool-*> -> run (a.py) -> local seen"
    assert (row.old_count, row.new_count) == (101, 201)
