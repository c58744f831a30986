"""ELF images are read as the loader reads them, and garbage does no harm."""

import contextlib
import ctypes
import os
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ynp_attach.cpython.elf import LoadedElf
from ynp_attach.errors import BadMemory
from ynp_attach.process.handle import Process
from ynp_attach.process.maps import images

NAMES = ("getpid", "no_such_symbol", ".data")


class Bytes:
    def __init__(self, data):
        self.data = bytes(data)

    def read(self, address, size):
        if address < 0 or address + size > len(self.data):
            raise BadMemory
        return self.data[address : address + size]


def image_with_sysv_hash(chain):
    """Return a small image, whose one bucket holds symbol 1 and goes on to symbol `chain`."""
    data = bytearray(1024)
    struct.pack_into("<6s26xQQ6xHHHHH", data, 0, b"\x7fELF\x02\x01", 64, 640, 56, 2, 64, 3, 1)
    struct.pack_into("<IIQQQQQ", data, 64, 1, 6, 0, 0, 0, 1000, 1024)  # PT_LOAD
    struct.pack_into("<IIQQQQQ", data, 120, 2, 6, 256, 256, 256, 64, 64)  # PT_DYNAMIC
    struct.pack_into("<6Q", data, 256, 4, 320, 5, 512, 6, 384)  # hash, strings, symbols
    struct.pack_into("<5I", data, 320, 1, 2, 1, 0, chain)
    struct.pack_into("<I2xHQ", data, 384 + 24, 1, 1, 900)
    data[512:528] = b"\0getpid\0.symtab\0"
    struct.pack_into("<II16xQQ", data, 704, 0, 3, 512, 64)  # SHT_STRTAB
    struct.pack_into("<II16xQQI", data, 768, 8, 2, 384, 48, 1)  # SHT_SYMTAB
    return data


def test_symbols_are_where_the_loader_puts_them():
    with (
        contextlib.closing(Process.open(os.getpid())) as process,
        contextlib.closing(process.open_memory()) as memory,
    ):
        libc = next(image for image in images(process) if "/libc.so" in image.path)
        found = LoadedElf(memory, libc.start).exported(NAMES)
    address = ctypes.cast(ctypes.CDLL(None).getpid, ctypes.c_void_p).value
    assert found == {"getpid": address - libc.start}


@pytest.mark.parametrize("chain", [0, 1], ids=["ends", "loops"])
def test_a_hash_chain(chain):
    memory = Bytes(image_with_sysv_hash(chain))
    elf = LoadedElf(memory, 0)
    assert elf.exported(NAMES) == elf.unexported(memory, NAMES) == {"getpid": 900}


@given(st.dictionaries(st.integers(1, 207), st.sampled_from([0, 1, 64, 2**31, 2**32 - 1])))
def test_a_damaged_image_is_only_bad_memory(damage):
    data = image_with_sysv_hash(0)
    for word, value in damage.items():
        struct.pack_into("<I", data, word * 4, value)
    memory = Bytes(data)
    with contextlib.suppress(BadMemory):
        elf = LoadedElf(memory, 0)
        assert elf.unexported(memory, NAMES).keys() <= set(NAMES)
        assert elf.exported(NAMES).keys() <= {"getpid"}
