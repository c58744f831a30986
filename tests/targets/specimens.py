"""Holds objects of many kinds, and says what the interpreter itself knows of each."""

import array
import collections
import contextvars
import ctypes
import dataclasses
import enum
import functools
import gc
import io
import json
import sys
import threading
import time
import types
import weakref


def secret(place):
    return "hunter2-" + place


class Order:
    tax = ["a class attribute"]  # noqa: RUF012

    def __init__(self, body):
        self.body = body
        self.lines = [body]

    def total(self):
        return 0


class Point:
    __slots__ = ("__weakref__", "unset", "x")

    def __init__(self, x):
        self.x = x


class Labelled(Point):
    class Inner:
        pass


@dataclasses.dataclass
class Record:
    number: float


class Colour(enum.IntEnum):
    RED = 1000


class Bare:
    pass


class Dotted(dict):
    def __init__(self, **data):
        super().__init__(data)
        self.__dict__ = self


class Meta(type):
    pass


Pair = collections.namedtuple("Pair", "left right")


def closure(captured, other):
    return lambda argument: (argument, captured, other)


def generator(argument):
    local = [argument]
    for item in [local, lambda: argument]:  # noqa: UP028
        yield item


@types.coroutine
def pause():
    yield


async def coroutine(argument):
    await pause()


async def async_generator(argument):
    yield argument


def advanced(iterator):
    try:  # noqa: SIM105
        iterator.send(None)
    except StopIteration:
        pass
    return iterator


def failure(payload):
    try:
        raise OSError(2, secret("error"))
    except OSError as error:
        return error


def subclassed(base, *arguments):
    instance = type("My" + base.__name__, (base,), {})(*arguments)
    instance.note = [secret("note")]
    return instance


def values():
    encoded = secret("é€")
    sys.audit(encoded)  # this makes it keep its UTF-8
    yield "numbers", [0, -1, 1 << 30, -(1 << 200), True, 1.5, 2j, range(1 << 40)]
    yield "texts", ["", secret("a") * 99, secret("é"), secret("€"), secret("😀\ud800"), encoded]
    yield "binary", [secret("bytes").encode(), bytearray(), bytearray(secret("array").encode() * 9)]
    yield "arrays", [array.array("d", range(1000)), array.array("b"), array.array("h", range(99))]
    written = io.BytesIO()
    written.write(secret("file").encode() * 999)
    yield "files", [written, io.BytesIO()]


def containers():
    thinned, members = {str(n): [n] for n in range(500)}, {str(n) for n in range(500)}
    for n in range(0, 500, 3):
        del thinned[str(n)]
        members.remove(str(n))
    vast = dict.fromkeys(range(50_000))  # its table keeps its size, and its indices of four bytes
    for n in range(50_000):
        if n % 100:
            del vast[n]
    queue = collections.deque([n] for n in range(300))
    queue.rotate(77)
    yield "sequences", [[], (), ([], [1]), [[n] for n in range(37)], Pair([], {}), time.gmtime()]
    yield "dicts", [{}, thinned, {n: [] for n in range(200)}, vast]
    yield "sets", [set(), {1.5}, members, frozenset(members)]
    yield "queue", queue
    yield "ordered", collections.OrderedDict((secret(str(n)), [n]) for n in range(50))
    yield "others", [collections.deque(), collections.defaultdict(list, a=[]), thinned.keys()]
    keys = ["hunter2", b"raw'", -(1 << 62), True, (1, 2), "x" * 99, "é\ud800\n", 1 << 99]
    yield "keyed", {key: [] for key in keys}
    bases = [(list, [[]]), (dict, {1: []}), (tuple, [[], []]), (set, "ab"), (int, 1 << 99)]
    bases += [(str, secret("sub")), (bytes, b"abc"), (float, 1), (Exception, []), (bytearray, 9)]
    yield "subclassed", [subclassed(*each) for each in bases]


def instances():
    built, replaced, crowded, labelled = Order([]), Order([]), Labelled.Inner(), Labelled([])
    vars(built)
    replaced.__dict__ = {"other": [], 5: [], secret("namespace"): []}
    for n in range(99):
        setattr(crowded, f"field{n}", [])
    labelled.label = []
    odd = Bare()
    setattr(odd, secret("attribute's name"), [])
    foreign = Bare()
    vars(foreign).update({"größe": [], "hunter2€": [], "hunter2" * 99: []})
    inline = type("Inline", (), {})()
    setattr(inline, "hunter2\N{NO-BREAK SPACE}inline", [])
    globals()[secret("global")] = []
    setattr(Bare, secret("class"), [])
    yield "foreign", foreign
    yield "disguised", [inline, Dotted(hunter2_dotted=[])]
    copied = vars(Record([])).copy()
    copied[secret("copied").replace("-", "_")] = []
    yield "namespace", vars(replaced)  # which is so reached before its owner
    yield "order", Order(secret("attribute"))
    yield "built", built
    yield "replaced", [[replaced]]
    yield "labelled", labelled
    yield (
        "instances",
        [crowded, odd, copied, Record(1.5), Colour.RED, Meta("Made", (), {}), object()],
    )
    yield "weak", [weakref.ref(labelled), weakref.proxy(labelled), weakref.ref(labelled, print)]
    local = threading.local()
    local.session = [secret("local")]
    yield "local", local
    variable = contextvars.ContextVar("variable")
    context = contextvars.Context()
    context.run(variable.set, [secret("context")])
    yield "context", context
    pinned = []
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(pinned))
    yield "pinned", pinned
    yield "iterator", iter([secret("iterated")])


def calls():
    cached = functools.lru_cache(10)(lambda n: [n])
    for n in range(20):
        cached(n)
    finished, stream = generator([]), async_generator([])
    list(finished)
    advanced(stream.asend(None))
    yield "closure", closure([secret("cell")], {})
    yield "generator", advanced(generator([secret("generator")]))
    yield "coroutine", advanced(coroutine([]))
    yield "stream", stream
    yield "calls", [generator([]), finished, Order([]).total, [].append, functools.partial(id, [])]
    yield "cached", cached
    yield "error", failure([secret("frame")])


def numpy_arrays():
    import numpy as np

    owner = np.ones((1000, 30), np.float32)
    yield "owner", owner
    yield "view", owner[::2]
    yield "boxes", np.array([{}, {1}, None], object)
    yield "numpy", [np.zeros(0), np.array(1), np.zeros(9, "U7"), np.ma.ones(99), owner.T.copy("F")]


def describe(start):
    """Go through all that `start` refers to, short of what this report itself changes."""
    seen = {id(each) for each in (globals(), vars(sys), sys.modules)}
    waiting, facts = [start], {}
    for each in waiting:
        running = isinstance(each, types.FrameType) and each.f_code.co_name == "<module>"
        if id(each) in seen or running:
            continue
        seen.add(id(each))
        # A BytesIO counts its buffer only while nothing else refers to that.
        referents = [] if isinstance(each, io.BytesIO) else gc.get_referents(each)
        kind = type(each)
        facts[id(each)] = [kind.__qualname__, sys.getsizeof(each), list(map(id, referents))]
        waiting += referents
    return facts


gc.disable()
makers = [numpy_arrays] if "numpy" in sys.argv else [values, containers, instances, calls]
held = {name: each for maker in makers for name, each in maker()}
named = {name: id(each) for name, each in held.items()}
start = [*held.values(), collections, enum]
print(json.dumps([named, describe(start)]), flush=True)
sys.stdin.readline()
