"""An event loop, asyncio's or uvloop's, that does what each line of input says and then answers."""

import asyncio
import contextvars
import sys
import time

SECONDS = 0.5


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
    for _ in range(100):
        contextvars.copy_context().run(time.sleep, SECONDS / 100)


def first():
    input("first\n")


def last():
    input("last\n")


def stepping():
    first()
    last()


def briefly():
    time.sleep(0.005)


async def in_task(function):
    time.sleep(0.08)
    function()


async def obey(line):
    if line == "saturated":  # one turn of many callbacks, and then many turns of one task
        for _ in range(100):
            loop.call_soon(briefly)
        for _ in range(100):
            await asyncio.sleep(0)
            briefly()
    elif line == "idle":
        await asyncio.sleep(SECONDS)
    elif line == "callback":
        loop.call_soon(sleeping)
    else:
        await loop.create_task(in_task(globals()[line]), name=line)
    await asyncio.sleep(0.01)
    print("done", flush=True)


if sys.argv[1] == "uvloop":
    import uvloop

    loop = uvloop.new_event_loop()
else:
    loop = asyncio.new_event_loop()
contextvars.ContextVar("own").set("so the thread has a context outside callbacks too")
loop.add_reader(0, lambda: loop.create_task(obey(sys.stdin.readline().strip())))
loop.call_soon(lambda: print("ready", flush=True))
loop.run_forever()
