"""Reads a process's memory through /proc/PID/mem, which leaves copy-on-write pages shared."""

import os
from typing import Protocol

from ynp_attach.errors import BadMemory


class Memory(Protocol):
    def read(self, address: int, size: int) -> bytes:
        """Return exactly `size` bytes, or raise BadMemory."""


class ProcessMemory:
    """One address space. After an exec or exit, every read fails: none sees another program."""

    def __init__(self, fd: int) -> None:
        self.fd = fd

    def read(self, address: int, size: int) -> bytes:
        try:
            data = os.pread(self.fd, size, address)
        except (OSError, OverflowError) as error:
            raise BadMemory(f"cannot read {size} bytes at {address:#x}") from error
        if len(data) != size:
            raise BadMemory(f"only {len(data)} of {size} bytes at {address:#x} are mapped")
        return data

    def close(self) -> None:
        os.close(self.fd)


def read_int(memory: Memory, address: int, size: int = 8, *, signed: bool = False) -> int:
    return int.from_bytes(memory.read(address, size), "little", signed=signed)
