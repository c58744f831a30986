"""Sleeps, but for a second of CPU time in the function that a line of standard input names."""

import sys
import time


def burn():
    until = time.thread_time() + 1
    while time.thread_time() < until:
        pass


def parse():
    burn()


def render():
    burn()


def compress():
    burn()


print("READY", flush=True)
for line in sys.stdin:
    globals()[line.strip()]()
    print("DONE", flush=True)
