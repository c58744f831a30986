"""For each line of input, does a known number of calls, allocations, exceptions and queries."""

import select
import sqlite3
import sys
import time

HOSTILE = "</script><img src=x onerror=alert(1)>\x1b[31m"
Hostile = type(HOSTILE, (Exception,), {})
database = sqlite3.connect(":memory:")
kept = []


def price():
    time.sleep(0.001)


def tiny(number):
    return number + 1


def leak():
    kept.append(bytes(1_000_000))


def churn():
    return len(bytes(2_000_000))


def lookup(error):
    raise error()


def query():
    database.execute("select ?", ("secret",))


def serve():
    for number in range(20_000):
        str(number)
    for _ in range(20):
        price()
    for _ in range(5):
        leak()
        churn()
    for error in [KeyError] * 7 + [Hostile] * 3:
        try:
            lookup(error)
        except error:
            continue
    for _ in range(4):
        query()
    database.execute('select 1 as "' + HOSTILE + '"')


def spin():
    """Goes on until the next line of input."""
    while not select.select([sys.stdin], [], [], 0.001)[0]:
        for number in range(5000):
            tiny(number)


def hold():
    """Keeps the GIL until a byte of input comes."""
    import ctypes

    libc = ctypes.PyDLL(None)
    libc.write(1, b"holding\n", 8)
    libc.read(0, ctypes.create_string_buffer(1), 1)


def main():
    print("ready", flush=True)
    while True:
        if select.select([sys.stdin], [], [], 0.01)[0]:
            {"serve": serve, "spin": spin, "hold": hold}[sys.stdin.readline().strip()]()
            print("done", flush=True)


main()
