"""Waits with variables of many types, beside a thread that keeps changing its own."""

import ctypes
import sys
import threading

LITERALS = {
    "nothing": None,
    "yes": True,
    "numbers": [0, -1, 2**100, -0.5, float("inf")],
    "text": ("", "é", "я\n", "\U0001f40d", "\ud800", b"\x00\xff'"),
    "nested": {"a": [(1,), ()], 2: {}, None: {3}},
    "sets": (set(), frozenset({1})),
}


class list_:
    pass


list_.__name__ = "list"


def outer(captured, plain=2, *rest, keyword=3, **options):
    def inner():
        yield show(captured, **LITERALS)

    unbound = 0
    del unbound
    next(inner())


def show(first, nothing, yes, numbers, text, nested, sets):
    long_text, many, huge, impostor = "x" * 10**6, list(range(10**5)), 10**5000, list_()
    wide, gaps, loop = dict.fromkeys(range(300_000)), {1, 2}, []
    gaps.remove(1)
    loop.append(loop)
    print(id(impostor), flush=True)
    sys.stdin.read()
    return long_text, many, huge, wide


def busy(steady):
    count = 0
    print(flush=True)
    while True:
        count += 1
        even(2 * count)
        odd(2 * count + 1)


def even(number):
    return sum([number for _ in range(20)])


def odd(number):
    return sum([number for _ in range(20)])


def recycle(box):
    """Each turn comes back to the same addresses, which have held other things meanwhile."""
    while True:
        first(box[0])
        box[0] = None
        second(len(box) * 2000)
        box[0] = len(box) * 1000


def first(number):
    for _ in range(20):
        pass


def second(number):
    for _ in range(20):
        pass


def share(box):
    threading.Thread(target=recycle, args=[box], daemon=True).start()
    print(flush=True)
    sys.stdin.read()


def damage(value):
    ctypes.c_size_t.from_address(id(value) + object.__basicsize__ - 8).value = 8  # its type
    print(flush=True)
    sys.stdin.read()


def deep(levels, ballast):
    if levels:
        deep(levels - 1, ballast)
    print(flush=True)
    sys.stdin.read()


if sys.argv[1] == "deep":
    sys.setrecursionlimit(10_000)
    deep(5000, "x" * 1000)
if sys.argv[1] == "damaged":
    damage(object())
if sys.argv[1] == "recycling":
    share([1000])
if sys.argv[1] == "busy":
    threading.Thread(target=busy, args=["same"], daemon=True).start()
    sys.stdin.read()
outer("cell", 1, 5, extra=6)
