"""Does what each line of standard input says, then prints its collections so far."""

import gc
import hashlib
import json
import os
import sys
import threading
import time

kept = []


def collect():
    for generation in (0, 0, 0, 2):
        gc.collect(generation)


def collect_for_ever():
    kept.extend([] for _ in range(100_000))
    print("READY", flush=True)
    while True:
        gc.collect()


def finalise_for_ever():
    class Slow:
        def __del__(self):
            print("READY", flush=True)
            time.sleep(3600)

    def spin():
        total = 0
        while True:
            total = (total + 1) % 7 * 3 - 2

    threading.Thread(target=spin, name="spin", daemon=True).start()
    cycle = Slow()
    cycle.me = cycle
    del cycle
    gc.collect()


def open_files():
    kept.extend(os.open(os.devnull, os.O_WRONLY) for _ in range(10))
    os.write(kept[-1], bytes(1_000_000))


def grow():
    kept.append(b"x" * 50_000_000)


def brief_threads():
    for _ in range(300):
        thread = threading.Thread(target=hashlib.sha256, args=(bytes(100_000),))
        thread.start()
        thread.join()


gc.disable()
print("READY", flush=True)
for line in sys.stdin:
    before = [stats["collections"] for stats in gc.get_stats()], time.process_time_ns()
    globals()[line.strip()]()
    collections = [stats["collections"] - n for stats, n in zip(gc.get_stats(), before[0])]
    spent = time.process_time_ns() - before[1]
    print(json.dumps({"collections": collections, "cpu_ns": spent}), flush=True)
