"""Threads that each do one thing for ever, and are named for it.

usage: doings.py NAME ...

A line on standard input prints each thread's CPU time in nanoseconds, by its own clock.
"""

import ctypes
import hashlib
import json
import os
import sys
import threading
import time


def spin():
    while True:
        pass


def native():
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)


def sleep():
    time.sleep(3600)


def lock():
    threading.Event().wait()


def read():
    os.read(os.pipe()[0], 1)


def hog():
    """Sleeps without letting go of the GIL."""
    ctypes.PyDLL(None).sleep(3600)


def work():
    until = time.thread_time() + 0.003
    while time.thread_time() < until:
        pass


def rest():
    time.sleep(0.006)


def shifts():
    while True:
        work()
        rest()


def churn():
    while True:
        thread = threading.Thread(target=time.sleep, args=(0.001,))
        thread.start()
        thread.join()


def foreign():
    """Leaves behind a thread that Python knows nothing of."""
    libc = ctypes.CDLL(None)
    libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
    lock()


print("READY", flush=True)
threads = [
    threading.Thread(target=globals()[name.rstrip("12")], name=name, daemon=True)
    for name in sys.argv[1:]
]
for thread in threads:
    thread.start()
for _ in sys.stdin:
    clocks = {thread.name: time.pthread_getcpuclockid(thread.ident) for thread in threads}
    print(json.dumps({k: time.clock_gettime_ns(clock) for k, clock in clocks.items()}), flush=True)
