"""Repeats a job, and on SIGUSR1 prints how often it has, and the time.

usage: pace.py loop|parse WAITING_THREADS

`loop` keeps one stack for long. `parse` is the standard library's work, about 50 frames deep, on a
stack that changes all the time.
"""

import ast
import signal
import sys
import threading
import time

TREE = ast.parse("def f(a, b):\n return [g(x + 1, y=a.b[2]) for x in b if x and not a]\n")
done = 0


def loop():
    return sum([i * i for i in range(1000)])


def parse():
    return ast.unparse(TREE)


def repeat(job):
    global done
    print("READY", flush=True)
    while True:
        job()
        done += 1


signal.signal(signal.SIGUSR1, lambda *_: print(done, time.monotonic(), flush=True))
for _ in range(int(sys.argv[2])):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
repeat(globals()[sys.argv[1]])
