"""Stand-ins for a target's memory that count reads, or lie."""

import random

from ynp_attach.errors import BadMemory


class Watched:
    """Real memory, with counted reads and with `patches` of bytes laid over it by address."""

    def __init__(self, memory, patches=None):
        self.memory = memory
        self.patches = patches or {}
        self.reads = 0

    def read(self, address, size):
        self.reads += 1
        data = bytearray(self.memory.read(address, size))
        for start, patch in self.patches.items():
            for at, byte in enumerate(patch, start - address):
                if 0 <= at < size:
                    data[at] = byte
        return bytes(data)


class Corrupting:
    """Real memory in which some reads fail, and some have a wrong word."""

    def __init__(self, memory, seed):
        self.memory = memory
        self.random = random.Random(seed)

    def read(self, address, size):
        data = self.memory.read(address, size)
        if self.random.random() < 0.02:
            raise BadMemory("unmapped")
        if size < 8 or self.random.random() < 0.8:
            return data
        wrong = self.random.choice([0, 1, 2**63, 2**64 - 1, address, self.random.getrandbits(17)])
        at = self.random.randrange(size // 8) * 8
        return data[:at] + word(wrong % 2**64) + data[at + 8 :]


def word(value):
    return value.to_bytes(8, "little")
