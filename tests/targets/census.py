"""Holds objects in every kind of root, and runs each line of its input, printing the value."""

import contextvars
import ctypes
import gc
import sys
import threading


class Order:
    def __init__(self, number):
        self.number = number
        self.lines = [number]


class Point:
    __slots__ = ("x",)


class Marker:
    pass


class Abandoned:
    pass


class Ring:
    """Garbage as soon as it is made."""

    def __init__(self):
        self.me = self


class Stuck(Ring):
    """Holds up the collection that finds it."""

    def __del__(self):
        print("STUCK", flush=True)
        forever.wait()


forever = threading.Event()
variable = contextvars.ContextVar("variable")
orders = [Order(number) for number in range(3000)]
points = {number: Point() for number in range(2000)}
abandoned, interpreters = [], []
ids = {}


def mark(name):
    marker = Marker()
    ids[name] = id(marker)
    return marker


def tracked():
    """Keeps none of them alive."""
    return [id(each) for each in gc.get_objects()]


def start(function, *args, name=None):
    thread = threading.Thread(target=function, args=args, name=name, daemon=True)
    thread.start()
    return thread


def hold(ready):
    def generate():
        in_generator = mark("in_generator")
        try:
            raise ValueError(mark("in_exception"))
        except ValueError:
            ready.set()
            forever.wait()
        yield in_generator

    def capture():
        return in_cell

    in_local, in_cell = mark("in_local"), mark("in_cell")
    variable.set(mark("in_context"))
    return [mark("on_stack"), call(generate()), in_local, capture]


def call(generator):
    return next(generator)


def descend(depth, ready):
    if depth:
        return descend(depth - 1, ready)
    ready.set()
    return forever.wait()


def settled(function, *args, name):
    ready = threading.Event()
    start(function, *args, ready, name=name)
    ready.wait()


def churn():
    while True:
        rings = [[Ring(), {"key": (number, [])}] for number in range(5000)]
        del rings


def collect():
    while True:
        for _ in range(5000):
            Ring()
        gc.collect()


def come_and_go():
    while True:
        start(Ring).join()


def stick():
    """Leaves 100 Rings and a Stuck on the collector's list of garbage."""
    gc.disable()
    gc.collect()
    Stuck()
    for _ in range(100):
        Ring()
    gc.collect()


def relink(link):
    """Sets the collector's link from the first order to the next object, and returns the old."""
    gc.disable()
    word = ctypes.c_size_t.from_address(id(orders[0]) - 16)
    old, word.value = word.value, link
    return old


def abandon():
    """Keeps what a thread made before it ended."""
    start(lambda: abandoned.extend(Abandoned() for _ in range(5000))).join()


def lookalike():
    """Returns a capsule that points at words which read as the header of a Ring."""
    counts = [0, id(orders), 0] if "t" in sys.abiflags else [3]
    words = ids["words"] = (ctypes.c_size_t * 16)(*[1] * 4, *counts, id(Ring))
    new = ctypes.pythonapi.PyCapsule_New
    new.restype = ctypes.py_object
    return new(ctypes.byref(words, 32), None, None)


def nest():
    """Starts a sub-interpreter whose __main__ holds 700 Nested."""
    source = "class Nested: pass\nnested = [Nested() for _ in range(700)]"
    if sys.version_info >= (3, 13):
        import _interpreters as module
    else:
        import _xxsubinterpreters as module
    interpreters.append(module.create())
    module.run_string(interpreters[-1], source)


def answer():
    print("READY", flush=True)
    for line in sys.stdin:
        print(repr(eval(line)), flush=True)


answer()
