"""Allocates, raises and opens a file under names in many scripts, so many frames deep."""

import os
import select
import sys
import threading
import time

SOURCE = """\
class Кеш𠀀: pass
class Ошибка(Exception): pass
class Café:
    def __init__(self):
        sorted([1], key=функция𠀀)
def функция𠀀(_):
    try: raise Ошибка
    except Ошибка: pass
    open(os.devnull).close()
    time.sleep(0.005)
    return bytes(1_000_000)
def descend(depth):
    if depth: return descend(depth - 1)
    arrived.set()
    while True: Café()
kept = [Кеш𠀀() for _ in range(1000)]
"""

arrived = threading.Event()
scope = {"__name__": "мод\udcff", "os": os, "time": time, "arrived": arrived}
exec(compile(SOURCE, "/нет/é😀\udcff.py", "exec"), scope)
scope["Café"]()  # so that a free-threaded build gives the other thread a copy of the bytecode
depth = int(sys.argv[1])
sys.setrecursionlimit(depth + 100)
threading.stack_size(256 << 20)
threading.Thread(target=scope["descend"], args=[depth], name="поток😀", daemon=True).start()
arrived.wait()
print("READY", flush=True)
while True:  # before 3.12, only a main thread that runs can load the agent
    if select.select([0], [], [], 0.01)[0]:
        exec(input())
        print("DONE", flush=True)
