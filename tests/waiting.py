"""Waits for something that gives no signal of its own."""

import time

PATIENCE = 60


def until(condition):
    """Return what it gives, once that is true."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result
