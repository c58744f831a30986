"""Workloads for tracing, and what cProfile counts in them."""

import asyncio
import cProfile
import json
import os
import sys
import threading
import time
from pathlib import Path


def leaf(n):
    return n + 1


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def numbers():
    try:
        while True:
            yield leaf(0)
    except KeyError:
        yield leaf(1)
    finally:
        leaf(2)


def delegating():
    yield from numbers()


def fail(depth):
    return fail(depth - 1) if depth else {}.pop(leaf(0))


async def waiter():
    for _ in range(3):
        await asyncio.sleep(0)
        leaf(0)


class Shape:
    def __init__(self):
        self.size = leaf(0)

    def area(self):
        return (lambda: self.size)()

    @classmethod
    def make(cls):
        return cls()


class Circle(Shape):
    pass


def mixed():
    fib(8)
    for source in (numbers, delegating):
        closed, thrown = source(), source()
        next(closed), next(closed), next(thrown)
        closed.close()
        thrown.throw(KeyError())
        thrown.close()
    try:
        fail(5)
    except KeyError:
        leaf(0)
    coroutine = waiter()
    for _ in range(3):
        coroutine.send(None)
    coroutine.close()
    items = sorted(range(5), key=leaf)
    append = items.append
    for shape in (Shape, Circle, Circle):
        append(shape.make().area())
    items.append(sum(leaf(n) for n in range(4)))
    dict.fromkeys(items)


def count_with_cprofile(path):
    profile = cProfile.Profile()
    profile.runcall(mixed)
    counts = [
        [entry.code if isinstance(entry.code, str) else entry.code.co_firstlineno, entry.callcount]
        for entry in profile.getstats()
    ]
    Path(path).write_text(json.dumps(counts))


def descend(depth):
    return descend(depth - 1) if depth else leaf(0)


def hot(count):
    for n in range(count):
        leaf(n)


def slow():
    time.sleep(0.002)


def through_library():
    json.dumps({1, 2}, default=lambda value: leaf(0))


def branch(depth):
    if depth:
        left(depth - 1), right(depth - 1)


def left(depth):
    branch(depth)


def right(depth):
    branch(depth)


gate, waiting = threading.Lock(), threading.Event()


def blocked():
    waiting.set()
    with gate:
        leaf(0)


def block_a_thread():
    gate.acquire()
    thread = threading.Thread(target=blocked)
    thread.start()
    waiting.wait()
    return thread


def in_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()


def churn(stop):
    while not stop.is_set():
        in_thread(hot, 20)


def fork_quietly():
    import warnings

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        child = os.fork()
    if not child:
        hot(10)
        os._exit(hasattr(sys, "monitoring") and sys.monitoring.get_tool(4) is not None)
    assert os.waitpid(child, 0)[1] == 0
    assert not caught, caught[0]


def switch_greenlets():
    from greenlet import getcurrent, greenlet

    def other():
        while True:
            hot(1)
            home.switch()

    home, away = getcurrent(), greenlet(other)
    for _ in range(3):
        away.switch()
        leaf(0)


def debug():
    """Return what pdb says as it steps into a call, and then quits in the middle of it."""
    import io
    import pdb

    commands, said = io.StringIO("s\nn\nn\ns\np n\nr\nq\n"), io.StringIO()
    pdb.Pdb(stdin=commands, stdout=said, nosigint=True, readrc=False).run("hot(5)", globals())
    assert "leaf()->1" in said.getvalue()
    return said.getvalue()


def start_covering():
    import coverage

    covering = coverage.Coverage(data_file=None, config_file=False, include=[__file__])
    covering.set_option("run:disable_warnings", ["no-ctracer"])  # it was built for another Python
    covering.start()
    return covering


def cover(covering):
    """Return the lines that it saw of `leaf`, `fib` and `hot`."""
    hot(3), fib(3)
    covering.stop()
    lines = {n for n in covering.get_data().lines(__file__) if n < slow.__code__.co_firstlineno}
    assert len(lines) == 4, lines
    return lines


def call_heavy():
    fib(17)
    shape, items = Circle(), []
    for n in range(1500):
        items.append(leaf(len(items)) + shape.area() + abs(n))
    sum(leaf(n) for n in items)


def timed(work):
    began = time.thread_time()
    work()
    return time.thread_time() - began


def timed_with_cprofile(work):
    return cProfile.Profile().runcall(timed, work)
