"""With no subject, the paths view names what holds the leak."""

import pytest

from tests.ynpd.heaps import Class, Closure, Extension, Instance, graph_of, texts
from ynp.v1 import heap_pb2 as pb
from ynp_attach.heap.graph import EdgeKind
from ynpd.analysis.heap import views
from ynpd.analysis.heap.build import build_heap


def orders(count=500):
    return [Instance("Order", body=text) for text in texts(count)]


def chain(count):
    head = None
    for text in texts(count):
        head = Instance("Link", next=head, text=text)
    return head


def retainers(*arguments, **options):
    heap = build_heap(graph_of(*arguments, **options))
    rows = views.paths(heap, heap.totals, pb.GetPathsRequest(limit=1000)).rows
    assert sum(row.retained_bytes for row in rows) <= heap.totals.heap_bytes
    return rows


@pytest.mark.parametrize(
    ("value", "path"),
    [
        (lambda: dict(enumerate(texts())), "app.x"),
        (lambda: set(texts()), "app.x"),
        (lambda: b"." * 100_000, "app.x"),
        (lambda: dict(enumerate(orders())), "app.x"),
        (lambda: [Instance("Order", body=bytes(50_000 + n)) for n in range(5)], "app.x"),
        (lambda: {"a": texts(), "b": texts()}, "app.x"),
        (lambda: chain(5000), "app.x"),
        (lambda: Instance("Service", name="s", sessions=orders()), "app.x -> Service.sessions"),
        (lambda: Class("Plugin", registry=texts()), "app.x -> Plugin.registry"),
        (lambda: Closure("handle", seen=texts()), "app.x -> closure seen"),
        (lambda: Extension("Tree", 64, texts()), "app.x"),
        (
            lambda: [Instance("Worker", history=texts(200 - n)) for n in range(4)],
            "app.x -> [0] -> Worker.history",
        ),
    ],
)
def test_it_stops_at_the_last_name_before_memory_fans_out(value, path):
    first, *rest = retainers({"other": {"small": [1, 2]}, "app": {"x": value(), "y": "z"}})
    assert first.path.text == path
    assert first.retained_bytes > 20 * sum(row.retained_bytes for row in rest)


def test_a_class_attribute_reads_as_a_dotted_name():
    (first, *_) = retainers({"app": {"Plugin": Class("Plugin", registry=texts())}})
    assert first.path.text == "app.Plugin.registry"
    assert [step.label for step in first.path.steps] == ["", "Plugin", "registry"]
    assert [(row.name, row.count) for row in first.contents] == [("str", 500), ("list", 1)]


def test_two_leaks_in_one_object_are_both_named():
    rows = retainers({"app": {"s": Instance("Service", a=texts(500), b=texts(400))}})
    assert [row.path.text for row in rows[:2]] == ["app.s -> Service.a", "app.s -> Service.b"]


def test_a_cache_that_two_modules_import_is_named_in_both():
    cache = dict(enumerate(texts()))
    first = retainers({"app": {"cache": cache}, "views": {"cache": cache}})[0]
    assert (first.path.text, first.also_held_by) == ("app.cache", ["views.cache"])


def test_objects_that_a_list_and_an_index_share_are_not_lost_between_them():
    shared = orders()
    first = retainers({"app": {"orders": shared}, "search": {"index": dict(enumerate(shared))}})[0]
    assert (first.path.text, first.count) == ("app.orders -> [0]", 500)
    assert first.also_held_by == ["search.index -> [...]"]
    assert first.retained_bytes > 500 * 250


def test_the_locals_of_a_pool_of_threads_are_one_row():
    threads = {f"pool-{n}": {f"work (a.py:{n})": {"batch": texts(100 - n)}} for n in range(12)}
    first = retainers({"app": {}}, threads)[0]
    assert (first.path.text, first.count) == ("<thread pool-0> -> work (a.py:0) -> local batch", 12)


def test_a_global_is_preferred_to_a_local_and_to_a_guess():
    leak = texts()
    names = {"guess": Extension("Tree", 64, leak), "a": Instance("A", b=Instance("B", leak=leak))}
    first = retainers({"app": names}, {"main": {"run": {"items": leak}}})[0]
    assert first.path.text == "app.a -> A.b -> B.leak"
    assert set(first.also_held_by) == {
        "<thread main> -> run -> local items",
        "app.guess -> Tree.<pointer>",
    }


def test_what_no_root_reaches_is_held_by_native_code_or_is_garbage():
    inner = texts(300)
    cycle = Instance("Cycle", data=inner)
    cycle.edges.append((EdgeKind.ATTRIBUTE, "me", cycle))
    rows = retainers({}, native=[texts()], garbage=[inner, cycle])
    assert [row.path.text for row in rows] == [
        "<native code> -> list",
        "<garbage> -> Cycle -> Cycle.data",
    ]


def test_an_empty_heap_has_no_retainers():
    assert not retainers({})


def test_a_namespace_does_not_make_a_path_longer():
    leak = texts()
    modules = {
        "logs": {"Logger": Class("Logger", manager=leak)},
        "user": {"log": Instance("Logger", manager=leak)},
    }
    assert retainers(modules)[0].path.text == "logs.Logger.manager"


def test_a_module_that_gathers_globals_is_itself_the_retainer():
    first = retainers({"app": {f"made_{n}": text for n, text in enumerate(texts(6000))}})[0]
    assert (first.path.text, first.contents[0].count) == ("app", 6000)
