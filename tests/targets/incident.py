"""A service in trouble: a busy thread, a deadlock with a bystander, and a loop that stalls."""

import asyncio
import sys
import threading
import time

first, second = threading.RLock(), threading.RLock()
both_held = threading.Barrier(3)


def crunch():
    while True:
        pass


def transfer(mine, theirs):
    with mine:
        both_held.wait()
        theirs.acquire()


def audit():
    both_held.wait()
    first.acquire()


def render(page):
    time.sleep(0.4)


async def handle():
    while True:
        await asyncio.sleep(0.3)
        render("/cart")


async def listen():
    await asyncio.sleep(3600)


async def main():
    tasks = [asyncio.create_task(work(), name=work.__name__) for work in (handle, listen)]
    await asyncio.sleep(0)
    print("READY", flush=True)
    await asyncio.gather(*tasks)


for name, work, args in [
    (sys.argv[1] if sys.argv[1:] else "cruncher", crunch, ()),
    ("payer", transfer, (first, second)),
    ("payee", transfer, (second, first)),
    ("auditor", audit, ()),
]:
    threading.Thread(target=work, args=args, name=name, daemon=True).start()
asyncio.run(main())
