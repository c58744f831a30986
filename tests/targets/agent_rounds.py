"""Does checked work of one shape until its input ends. What it prints never varies."""

import gc
import itertools
import os
import select
import socket
import sys
import threading
import time
from pathlib import Path

BATCHES = itertools.count()


class Box:
    def __init__(self, value):
        self.value = value
        self.cycle = self


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def squares(count):
    for each in range(count):
        yield Box(each * each)


def work():
    assert fib(10) == 55
    assert sum(box.value for box in squares(50)) == 40425
    try:
        {}["missing"]
    except KeyError as error:
        assert error.args == ("missing",)
    with Path(__file__).open() as file:
        assert file.read(3) == '"""'
    near, far = socket.socketpair()
    with near, far:
        near.sendall(b"abc")
        assert far.recv(3) == b"abc"


def threaded():
    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    # With no GIL, threads this short never set off a collection, and their cycles would pile up.
    if next(BATCHES) % 10 == 0:
        gc.collect()


def forking():
    child = os.fork()
    if not child:
        work()
        sys.exit(7)
    assert os.waitpid(child, 0)[1] == 7 << 8


def main(shape):
    step, pause = {
        "busy": (work, 0),
        "idle": (int, 0.05),
        "threaded": (threaded, 0.001),
        "forking": (forking, 0.002),
        "exiting": (work, 0.001),
    }[shape]
    print("ready", flush=True)
    while not select.select([sys.stdin], [], [], pause)[0]:
        step()
    # A line asks for so many seconds more, to spread the exits over the steps of a load.
    end = time.monotonic() + float(sys.stdin.readline() or 0)
    while time.monotonic() < end:
        step()
    print("done")


main(sys.argv[1])
