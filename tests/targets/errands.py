"""Runs Python all the time, and on request calls, raises, allocates, forks or holds the GIL."""

import ctypes
import os
import select
import sys

kept = []


def step():
    pass


def errand(times):
    for _ in range(times):
        step()
        kept.append(bytearray(100000))
        os.close(os.open(os.devnull, os.O_RDONLY))
        try:
            raise LookupError
        except LookupError:
            pass


def hold_gil():
    """Until the next byte of input."""
    libc = ctypes.PyDLL(None)
    libc.write(1, b"HOLDING\n", 8)
    libc.read(0, ctypes.create_string_buffer(1), 1)


def fork():
    """The child takes over the input, and the parent only keeps running."""
    if os.fork():
        while True:
            select.select([], [], [], 0.01)


def again():
    os.execv(sys.executable, [sys.executable, __file__])


print("READY", flush=True)
while True:
    if select.select([0], [], [], 0.01)[0]:
        line = os.read(0, 1000)
        if not line:
            break
        exec(line)
        print("DONE", os.getpid(), flush=True)
