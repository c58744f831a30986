"""Makes functions and frees them at once, so that each takes the addresses of the one before.

usage: reuse.py [FILE_NAME]

`even` calls only even_N and `odd` only odd_N. Any other pairing comes from a stale cache.
"""

import itertools
import sys
import time

FILE_NAME = sys.argv[1] if len(sys.argv) > 1 else "<string>"


def make(name):
    source = f"def {name}(now, end):\n    while now() < end:\n        pass"
    scope = {}
    exec(compile(source, FILE_NAME, "exec"), scope)
    return scope.pop(name)


def even(number):
    make(f"even_{number}")(time.monotonic, time.monotonic() + 0.005)


def odd(number):
    make(f"odd_{number}")(time.monotonic, time.monotonic() + 0.005)


print("READY", flush=True)
for number in itertools.count():
    even(number)
    odd(number)
