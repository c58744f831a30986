"""A multiprocessing pool, one of whose workers runs the fault in $FAULT."""

import multiprocessing
import os
import signal

import faults

if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        pool.apply(faults.plant, [os.environ["FAULT"]])
        signal.pause()
