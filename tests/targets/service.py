"""A process shaped like a server: one thread computes, some wait for ever, some wake often.

usage: service.py [WAITING [WAKING]]

Every thread is 30 frames deep. SIGUSR1 prints how many units of work are done.
"""

import signal
import sys
import threading
import time

units = 0


def nested(depth, job):
    if depth:
        return nested(depth - 1, job)
    return job()


def unit():
    total = 0
    for i in range(2000):
        total += i * i
    return total


def compute():
    global units
    print("READY", flush=True)
    while True:
        unit()
        units += 1


def wait():
    threading.Event().wait()


def wake():
    while True:
        time.sleep(0.01)
        unit()


def main(waiting=0, waking=0):
    signal.signal(signal.SIGUSR1, lambda *_: print(units, flush=True))
    for job, count in {wait: waiting, wake: waking}.items():
        for number in range(count):
            name = f"{job.__name__}-{number}"
            threading.Thread(target=nested, args=(30, job), name=name, daemon=True).start()
    nested(30, compute)


main(*map(int, sys.argv[1:]))
