"""A quiet service of 20 threads: two wake often for a little work, and the rest wait for ever."""

import threading
import time


def nested(depth, job):
    return nested(depth - 1, job) if depth else job()


def wake():
    while True:
        time.sleep(0.05)
        sum(range(2000))


def wait():
    threading.Event().wait()


for job in [wake] * 2 + [wait] * 17:
    threading.Thread(target=nested, args=(30, job), daemon=True).start()
print("READY", flush=True)
wait()
