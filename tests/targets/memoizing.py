"""Keeps 5 MB in a bounded lru_cache, until its input ends."""

import functools
import sys


@functools.lru_cache(maxsize=1000)
def render(number):
    return b"%10000d" % number


for number in range(500):
    render(number)
print("ready", flush=True)
sys.stdin.read()
