"""Parks a thread in each awkward kind of frame, and prints their stacks as Python sees them.

usage: poses.py [DEPTH]
"""

import json
import sys
import threading
import traceback

DEPTH = int(sys.argv[1]) if len(sys.argv) > 1 else 3
gate, arrived = threading.Lock(), threading.Semaphore(0)


def park(*_):
    gate.acquire(arrived.release() or True)


class Widget:
    def __init__(self, wait=True):
        if wait:
            park()

    @property
    def size(self):
        return park()


def in_init():
    for turn in range(200):  # enough to specialise the call, which adds a shim frame
        Widget(turn == 199)


def in_generator():
    def inner():
        yield park()

    def outer():
        yield from inner()

    return [item for item in outer()]  # noqa: C416


def in_coroutine():
    async def inner():
        park()

    async def outer():
        await inner()

    outer().send(None)


def in_class_body():
    class Body:
        value = park(
            "a call that",
            "spans lines",
        )


def in_handler():
    try:
        raise ValueError
    except ValueError:
        park()


def in_depth(depth=DEPTH):
    return in_depth(depth - 1) if depth else park()


def in_any_script():
    source = "def café(): функция()\ndef функция(): 𠀀()\ndef 𠀀(): park()\ncafé()"
    exec(compile(source, "/нет/é😀\udcff.py", "exec"), {"park": park})


def describe(thread):
    frames = traceback.walk_stack(sys._current_frames()[thread.ident])
    return {
        "tid": thread.native_id,
        "frames": [
            [getattr(f.f_code, "co_qualname", f.f_code.co_name), f.f_code.co_filename, line]
            for f, line in frames
        ],
    }


poses = {
    "init": in_init,
    "property": lambda: Widget(False).size,
    "key": lambda: sorted([1], key=park),
    "generator": in_generator,
    "coroutine": in_coroutine,
    "class": in_class_body,
    "handler": in_handler,
    "depth": in_depth,
    "поток 😀": in_any_script,
    "late": in_handler,  # a second thread in the same code
}
sys.setrecursionlimit(DEPTH + 100)
threading.stack_size(256 << 20)
gate.acquire()
threads = [threading.Thread(target=job, name=name, daemon=True) for name, job in poses.items()]
for thread in threads:
    thread.start()
    arrived.acquire()
    while sys._current_frames()[thread.ident].f_code is not park.__code__:
        pass
print(json.dumps({thread.name: describe(thread) for thread in threads}), flush=True)
sys.stdin.read()
