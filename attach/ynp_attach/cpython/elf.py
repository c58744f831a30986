"""Looks up symbols in an ELF image that another process has loaded, trusting none of it."""

import contextlib
import functools
import itertools
import os
import stat
import struct
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from elftools.construct import ConstructError, Struct
from elftools.elf.enums import ENUM_D_TAG_COMMON as DT
from elftools.elf.hash import ELFHashTable, GNUHashTable
from elftools.elf.structs import ELFStructs

from ynp_attach.errors import BadMemory
from ynp_attach.process.maps import Image
from ynp_attach.process.memory import Memory, ProcessMemory, read_int

_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian
_PAGE = 4096
_READ_EXECUTE = 5
_SYMBOL_BYTES = 24
_MAX_SEGMENTS = 64
_MAX_SECTIONS = 512
_MAX_DYNAMIC_BYTES = 16 << 10
_MAX_CHAIN = 256
_MAX_TABLE_BYTES = 64 << 20

# Only the record formats are pyelftools' job: ELFFile believes every count and size in a file.
_STRUCTS = ELFStructs(little_endian=True, elfclass=64)
_STRUCTS.create_basic_structs()
_STRUCTS.create_advanced_structs()


class LoadedElf:
    """An image in memory. Whatever is malformed in it raises BadMemory.

    Places are counted from the image's start, so they hold wherever the same file is loaded.
    """

    def __init__(self, memory: Memory, start: int) -> None:
        self._memory = memory
        self._start = start
        if memory.read(start, len(_MAGIC)) != _MAGIC:
            raise BadMemory("not a 64-bit ELF image")
        self._header = _record(memory, start, _STRUCTS.Elf_Ehdr)
        count = min(self._header.e_phnum, _MAX_SEGMENTS)
        self._segments = _records(memory, start + self._header.e_phoff, _STRUCTS.Elf_Phdr, count)
        self._loads = [segment for segment in self._segments if segment.p_type == "PT_LOAD"]
        if not self._loads:
            raise BadMemory("an ELF image without segments")
        self._origin: int = self._loads[0].p_vaddr - self._loads[0].p_offset

    def bss(self) -> range:
        last = self._loads[-1]
        start = last.p_vaddr - self._origin
        return range(start + last.p_filesz, start + last.p_memsz)

    def padding(self) -> range:
        """What follows the code in its last page: executable, and part of no segment."""
        for segment, following in itertools.pairwise(self._loads):
            end = segment.p_vaddr + segment.p_memsz
            page_end = end + -end % _PAGE
            if segment.p_flags == _READ_EXECUTE and page_end <= following.p_vaddr:
                return range(end - self._origin, page_end - self._origin)
        return range(0)

    def exported(self, names: Collection[str]) -> dict[str, int]:
        """Find names in the dynamic symbol table. That is mapped, so it needs no file."""
        tables = self._dynamic_tables()
        if DT["DT_SYMTAB"] not in tables or DT["DT_STRTAB"] not in tables:
            return {}
        found = {}
        for name in names:
            text = name.encode() + b"\0"
            for index in self._hash_chain(tables, name):
                address = tables[DT["DT_SYMTAB"]] + index * _SYMBOL_BYTES
                symbol = _record(self._memory, address, _STRUCTS.Elf_Sym)
                spelled = self._memory.read(tables[DT["DT_STRTAB"]] + symbol.st_name, len(text))
                if spelled == text and symbol.st_shndx != "SHN_UNDEF":
                    found[name] = symbol.st_value - self._origin
                    break
        return found

    def unexported(self, file: Memory, names: Collection[str]) -> dict[str, int]:
        """Find names among the sections and in the .symtab of the image's file."""
        header, shape = self._header, _STRUCTS.Elf_Shdr
        if not header.e_shstrndx < header.e_shnum <= _MAX_SECTIONS:
            return {}
        titles = _table(file, _record(file, header.e_shoff + header.e_shstrndx * 64, shape))
        wanted = {name: name.encode() + b"\0" for name in names}
        if not any(text in titles for text in (b".symtab\0", *wanted.values())):
            return {}
        sections = _records(file, header.e_shoff, shape, header.e_shnum)
        found = {
            name: section.sh_addr
            for section in sections
            for name, text in wanted.items()
            if titles.startswith(text, section.sh_name)
        }
        symtab = next((section for section in sections if section.sh_type == "SHT_SYMTAB"), None)
        if symtab and symtab.sh_link < len(sections):
            found |= _search_symtab(file, symtab, sections[symtab.sh_link], wanted)
        return {name: address - self._origin for name, address in found.items()}

    def _dynamic_tables(self) -> dict[int, int]:
        """Return the dynamic section's values by tag, each taken as an address."""
        dynamic = next((each for each in self._segments if each.p_type == "PT_DYNAMIC"), None)
        if dynamic is None:
            return {}
        bias = self._start - self._origin
        size = min(dynamic.p_memsz, _MAX_DYNAMIC_BYTES) // 16 * 16
        tables = {}
        for tag, value in struct.iter_unpack(
            "<QQ", self._memory.read(bias + dynamic.p_vaddr, size)
        ):
            if tag == DT["DT_NULL"]:
                break
            # glibc's loader relocates these in place; musl's does not.
            tables[tag] = value if value >= self._start else value + bias
        return tables

    def _hash_chain(self, tables: Mapping[int, int], name: str) -> Iterator[int]:
        if DT["DT_GNU_HASH"] in tables:
            return _gnu_chain(self._memory, tables[DT["DT_GNU_HASH"]], name)
        if DT["DT_HASH"] in tables:
            return _sysv_chain(self._memory, tables[DT["DT_HASH"]], name)
        return iter(())


def _gnu_chain(memory: Memory, table: int, name: str) -> Iterator[int]:
    count, first, bloom_words = struct.unpack("<3I", memory.read(table, 12))
    if not count:
        return
    code = GNUHashTable.gnu_hash(name)
    buckets = table + 16 + 8 * bloom_words
    head = read_int(memory, buckets + 4 * (code % count), 4)
    if not head or head < first:
        return
    for index in range(head, head + _MAX_CHAIN):
        entry = read_int(memory, buckets + 4 * (count + index - first), 4)
        if entry | 1 == code | 1:
            yield index
        if entry & 1:
            return


def _sysv_chain(memory: Memory, table: int, name: str) -> Iterator[int]:
    count = read_int(memory, table, 4)
    if not count:
        return
    index = read_int(memory, table + 8 + 4 * (ELFHashTable.elf_hash(name) % count), 4)
    for _ in range(_MAX_CHAIN):
        if not index:
            return
        yield index
        index = read_int(memory, table + 8 + 4 * (count + index), 4)


def _search_symtab(
    file: Memory, symtab: Any, strtab: Any, wanted: Mapping[str, bytes]
) -> dict[str, int]:
    """Search the strings first: decoding every symbol of CPython would take a second."""
    strings = _table(file, strtab)
    names: dict[int, str] = {}
    for name, text in wanted.items():
        # A string may also be the tail of longer ones.
        offset = strings.find(text)
        while offset >= 0 and len(names) < _MAX_CHAIN:
            names[offset] = name
            offset = strings.find(text, offset + 1)
    if not names:
        return {}
    symbols = _table(file, symtab)
    whole = symbols[: len(symbols) // _SYMBOL_BYTES * _SYMBOL_BYTES]
    return {
        names[offset]: value
        for offset, section, value in struct.iter_unpack("<I2xHQ8x", whole)
        if section and offset in names
    }


def _table(file: Memory, section: Any) -> bytes:
    return file.read(section.sh_offset, min(section.sh_size, _MAX_TABLE_BYTES))


def _record(source: Memory, address: int, shape: Struct) -> Any:
    return _records(source, address, shape, 1)[0]


def _records(source: Memory, address: int, shape: Struct, count: int) -> list[Any]:
    size = shape.sizeof()
    data = source.read(address, size * count)
    try:
        return [_parsed(shape, data[at : at + size]) for at in range(0, len(data), size)]
    except ConstructError as error:
        raise BadMemory(f"a malformed {shape.name} at {address:#x}") from error


# Parsing is slow, and each listing of the processes meets the same headers again.
@functools.lru_cache(maxsize=2048)
def _parsed(shape: Struct, data: bytes) -> Any:
    return shape.parse(data)


@contextlib.contextmanager
def mapped_file(folder: Path, memory: Memory, image: Image) -> Iterator[Memory | None]:
    """Open the very file that is mapped, never another that has taken its path."""
    paths = (
        f"{folder}/map_files/{image.start:x}-{image.header_end:x}",
        f"{folder}/exe",
        f"{folder}/root{image.path}",
        image.path,  # Under a chroot, `maps` gives paths from our root.
    )
    for path in paths:
        if file := _open_regular(path, image.inode):
            with contextlib.closing(file):
                # Overlayfs and btrfs give `maps` and stat different devices, so compare content.
                if os.pread(file.fd, _PAGE, 0) == memory.read(image.start, _PAGE):
                    yield file
                    return
    yield None


def _open_regular(path: str, inode: int) -> ProcessMemory | None:
    with contextlib.suppress(OSError):
        handle = os.open(path, os.O_PATH)  # Opening a FIFO or device in earnest has effects.
        try:
            facts = os.fstat(handle)
            if stat.S_ISREG(facts.st_mode) and facts.st_ino == inode:
                fd = os.open(f"/proc/self/fd/{handle}", os.O_RDONLY | os.O_NONBLOCK)
                return ProcessMemory(fd)
        finally:
            os.close(handle)
    return None
