"""An event loop, asyncio's or uvloop's, that does what each line of input says and then answers.

With a second argument `held`, a stall lasts until SIGUSR1 comes.
"""

import asyncio
import contextlib
import contextvars
import signal
import sys
import time

SECONDS = 600 if "held" in sys.argv else 0.5


class Released(Exception):
    pass


def release(*_):
    raise Released


def sleeping():
    time.sleep(SECONDS)


def inner():
    pass


def outer():
    inner()


def calling():
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        outer()
        inner()


def switching():
    for _ in range(round(SECONDS / 0.005)):
        contextvars.copy_context().run(time.sleep, 0.005)


def first():
    input("first\n")


def last():
    input("last\n")


def stepping():
    first()
    last()


def briefly():
    time.sleep(0.005)


def stall(function):
    with contextlib.suppress(Released):
        function()


async def in_task(function):
    time.sleep(0.08)
    stall(function)


async def obey(line):
    if line == "saturated":  # one turn of many callbacks, and then many turns of one task
        for _ in range(100):
            loop.call_soon(briefly)
        for _ in range(100):
            await asyncio.sleep(0)
            briefly()
    elif line == "idle":
        await asyncio.sleep(0.5)
    elif line == "callback":
        loop.call_soon(stall, sleeping)
    else:
        await loop.create_task(in_task(globals()[line]), name=line)
    await asyncio.sleep(0.01)
    print("done", flush=True)


if sys.argv[1] == "uvloop":
    import uvloop

    loop = uvloop.new_event_loop()
else:
    loop = asyncio.new_event_loop()
signal.signal(signal.SIGUSR1, release)
contextvars.ContextVar("own").set("so the thread has a context outside callbacks too")
loop.add_reader(0, lambda: loop.create_task(obey(sys.stdin.readline().strip())))
loop.call_soon(lambda: print("ready", flush=True))
loop.run_forever()
