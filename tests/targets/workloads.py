"""Short turns of work, whose CPU time a benchmark compares with and without a recording."""

import json
import time


def allocate():
    rows = [{"id": n, "name": f"item {n}", "tags": [n, str(n)]} for n in range(1000, 2000)]
    text = json.dumps(rows)
    sorted((row["name"].upper(), row["id"] * 3) for row in json.loads(text))
    text.split(",")


def _fail(depth):
    if depth:
        _fail(depth - 1)
    raise ValueError(depth)


def raise_often():
    for _ in range(500):
        try:  # noqa: SIM105
            _fail(2)
        except ValueError:
            pass


def compute():
    """Its numbers are the small ones that CPython keeps. Allocating others would make the time
    hang, by up to 15%, on how full pymalloc's current pool is, which any import changes."""
    total = 0
    for _ in range(50):
        for n in range(200):
            if n % 3:
                total ^= abs(n)


def timed(work):
    start = time.thread_time()
    work()
    return time.thread_time() - start


def under_tracemalloc(work):
    import tracemalloc

    tracemalloc.start()
    seconds = timed(work)
    tracemalloc.stop()
    return seconds


def under_memray(work):
    import memray

    nowhere = memray.FileDestination("/dev/null", overwrite=True, compress_on_exit=False)
    with memray.Tracker(destination=nowhere, trace_python_allocators=True):
        return timed(work)
