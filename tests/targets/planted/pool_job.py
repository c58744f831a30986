"""A multiprocessing pool, one of whose workers runs the fault named in each line of input."""

import multiprocessing
import sys

import faults

if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        for line in sys.stdin:
            pool.apply(faults.plant, [line.strip()])
