"""Spins while real-time signals arrive, and prints how many did when SIGTERM comes."""

import os
import signal
import sys

# Python's handlers coalesce, but the wakeup descriptor gets a byte for each delivery.
received, wakeup = os.pipe()
os.set_blocking(wakeup, False)
signal.set_wakeup_fd(wakeup)
signal.signal(signal.SIGRTMIN, lambda *_: None)


def finish(*_):
    print(os.read(received, 65536).count(signal.SIGRTMIN), flush=True)
    sys.exit()


signal.signal(signal.SIGTERM, finish)
print("READY", flush=True)
while True:
    pass
