"""Tasks that wait in every way. The first line is what asyncio itself says of their chains."""

import asyncio
import json
import sys
import threading
import time


async def leaf():
    await asyncio.sleep(1000)


def start(name, coroutine=None):
    return asyncio.get_running_loop().create_task(coroutine or leaf(), name=name)


async def direct():
    await start("of direct")


async def gather():
    await asyncio.gather(start("of gather"), asyncio.gather(start("of gather")))


async def wait():
    await asyncio.wait([start("of wait"), start("of wait")])


async def wait_for():
    await asyncio.wait_for(start("of wait_for"), 1000)


async def group():
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(leaf(), name="of group")
        await leaf()


class Awaitable:
    def __await__(self):
        yield from leaf().__await__()


async def items():
    yield await Awaitable()


async def wrapped():
    async for _ in items():
        pass


def chain(coroutine):
    while hasattr(coroutine, "cr_frame"):
        yield coroutine.cr_code.co_qualname, coroutine.cr_frame.f_lineno
        coroutine = coroutine.cr_await


def block(chains):
    print(json.dumps(chains), flush=True)
    time.sleep(1000)


async def blocker(chains):
    block(chains)


async def everything():
    kept = [
        start(each.__name__, each()) for each in (direct, gather, wait, wait_for, group, wrapped)
    ]
    kept.append(asyncio.tasks._PyTask(leaf(), name="in Python"))
    kept.append(asyncio.ensure_future(leaf()))
    for _ in range(5):
        await asyncio.sleep(0)
    kept.append(start("unstarted"))
    others = asyncio.all_tasks().union(kept) - {asyncio.current_task()}
    chains = {id(task): [task.get_name(), list(chain(task.get_coro()))] for task in others}
    if sys.version_info >= (3, 12):
        asyncio.Task(
            blocker(chains), loop=asyncio.get_running_loop(), name="eager", eager_start=True
        )
    await blocker(chains)


async def left_inner():
    await asyncio.sleep(0)


async def right_inner():
    await asyncio.sleep(0)


async def left():
    await left_inner()


async def right():
    await right_inner()


async def swing():
    while True:
        await left()
        await right()


async def restless():
    kept = start("swing", swing())
    print("ready", flush=True)
    while not kept.done():
        await start("brief", asyncio.sleep(0))


async def crowd():
    kept = [asyncio.ensure_future(leaf()) for _ in range(int(sys.argv[2]))]
    await asyncio.sleep(0)
    print("ready", flush=True)
    await kept[0]


async def crowd_in_thread():
    threading.Thread(target=asyncio.run, args=(crowd(),), name="side").start()
    time.sleep(1000)


asyncio.run(globals()[sys.argv[1]]())
