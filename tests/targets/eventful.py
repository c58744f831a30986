"""Has a deadlock and a sleeper. A line on standard input names something else to do."""

import asyncio
import sys
import threading
import time

HOSTILE = "</script><img onerror=alert(1) src=x>"


def start(name, function, *args):
    thread = threading.Thread(target=function, args=args, name=name, daemon=True)
    thread.start()
    return thread


def cross(first, second):
    with first:
        both.wait()
        second.acquire()


def doze():
    time.sleep(3600)


def crunch():
    until = time.monotonic() + 1.2
    while time.monotonic() < until:
        pass


def burst():
    start("cruncher", crunch).join()


async def block():
    await asyncio.sleep(0.3)
    time.sleep(0.8)
    await asyncio.sleep(0.1)


def stall():
    asyncio.run(block())


left, right, both = threading.RLock(), threading.RLock(), threading.Barrier(2)
names = {"co_name": HOSTILE, "co_qualname": HOSTILE}
cross.__code__ = cross.__code__.replace(
    **{field: name for field, name in names.items() if hasattr(cross.__code__, field)}
)
start("sleeper", doze)
start("crosser", cross, left, right)
start(HOSTILE, cross, right, left)
print("READY", flush=True)
for line in sys.stdin:
    globals()[line.strip()]()
    print("DONE", flush=True)
