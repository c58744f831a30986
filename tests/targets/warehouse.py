"""Holds about so many objects, and answers each line of its input with a line of JSON.

usage: warehouse.py OBJECTS

gap    the longest that a ticking thread has been held up since the last `gap`, in seconds
own    the count and size of the instances of each of its classes, as it sees them itself
guppy  how long guppy3 takes to find the heap, in seconds
"""

import gc
import json
import sys
import threading
import time

OBJECTS_PER_ORDER = 8  # with its key, body, total, list, and a line with its code and quantity


class Line:
    __slots__ = ("code", "quantity")

    def __init__(self, number):
        self.code = f"article-{number:040}"
        self.quantity = 1000 + number


class Order:
    def __init__(self, number):
        self.body = b"%250d" % number
        self.total = number / 7
        self.lines = [Line(number)]


def tick():
    global longest
    last = time.monotonic()
    while True:
        time.sleep(0.002)
        now = time.monotonic()
        longest, last = max(longest, now - last), now


def gap():
    global longest
    time.sleep(0.05)  # the thread may have yet to note its last delay
    found, longest = longest, 0
    return found


def own():
    found = {kind: [o for o in gc.get_objects() if type(o) is kind] for kind in (Line, Order)}
    return {k.__name__: (len(of), sum(map(sys.getsizeof, of))) for k, of in found.items()}


def guppy():
    from guppy import hpy

    session = hpy()
    started = time.monotonic()
    session.heap()
    return time.monotonic() - started


orders = {f"order-{n}": Order(n) for n in range(int(sys.argv[1]) // OBJECTS_PER_ORDER)}
longest = 0
threading.Thread(target=tick, daemon=True).start()
print("READY", flush=True)
for request in sys.stdin:
    print(json.dumps({"gap": gap, "own": own, "guppy": guppy}[request.strip()]()), flush=True)
