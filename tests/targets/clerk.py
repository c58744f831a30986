"""Works a little, and often, in the function that is named.

usage: clerk.py price|pack
"""

import sys
import time


def price():
    sum(range(5000))
    time.sleep(0.01)


def pack():
    sum(range(5000))
    time.sleep(0.01)


print("READY", flush=True)
while True:
    {"price": price, "pack": pack}[sys.argv[1]]()
