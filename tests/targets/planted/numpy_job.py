"""A NumPy job that keeps every batch by mistake, and then spends its time in a sort."""

import faults
import numpy as np

previews = []


def load(generator):
    batch = generator.random(500_000)
    previews.append(batch[:10])  # a view, which keeps all of the batch
    return batch


def rank(batch):
    return batch.argsort()


def main():
    generator = np.random.default_rng(0)
    for _ in range(10):
        batch = load(generator)
    faults.announce()
    while True:
        rank(batch)


main()
