"""Finds the builds of CPython among the images that a process has loaded."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ynp_attach.cpython.elf import LoadedElf, mapped_file
from ynp_attach.cpython.layouts import read_debug_header
from ynp_attach.cpython.version import Version, find_banner
from ynp_attach.errors import BadMemory
from ynp_attach.process.handle import Process
from ynp_attach.process.maps import Image, images
from ynp_attach.process.memory import Memory, read_int

_RUNTIME = "_PyRuntime"
_RUNTIME_SECTION = ".PyRuntime"  # from 3.10; it survives stripping
_ANY_VERSION = "Py_GetVersion"
_HEXVERSION = "Py_Version"  # from 3.11
_TYPE_TYPE = "PyType_Type"
_DEBUG_ONLY = "_Py_NegativeRefcount"
_SYMBOLS = (_RUNTIME, _ANY_VERSION, _HEXVERSION, _TYPE_TYPE, _DEBUG_ONLY)

_SMALLEST_CPYTHON = 512 << 10  # Real ones map several times as much.


@dataclass(frozen=True, slots=True)
class Build:
    """A CPython that is loaded, but may not be running."""

    version: Version | None  # Before 3.11 it is unknown until start-up has gone some way.
    free_threaded: bool
    debug: bool
    runtime: int | None  # the address of _PyRuntime, which came with 3.7
    type_type: int | None

    @property
    def flavor(self) -> str:
        traits = {"free-threaded": self.free_threaded, "debug": self.debug}
        return " ".join(name for name, present in traits.items() if present)


@dataclass(frozen=True, slots=True)
class Contents:
    """What a file holds of CPython, counted from wherever it is loaded."""

    symbols: Mapping[str, int]
    bss: range


Verdicts = dict[tuple[bytes, int], Contents]  # by device and inode


def find_builds(process: Process, memory: Memory, verdicts: Verdicts) -> Iterator[Build]:
    """Yield the likeliest first. `verdicts` spares a second look at a file."""
    with process.folder() as folder:
        loaded = images(process)
        program_inode = (folder / "exe").stat().st_ino
    program = next((image for image in loaded if image.inode == program_inode), None)
    loaded.sort(key=lambda image: ("/libpython" not in image.path, image is not program))
    for image in loaded:
        if image.end - image.start < _SMALLEST_CPYTHON:
            continue
        with contextlib.suppress(BadMemory):
            key = image.device, image.inode
            if key not in verdicts:
                verdicts[key] = _examine(folder, memory, image)
            if verdicts[key].symbols.keys() & {_RUNTIME, _ANY_VERSION}:
                moved = _copied_runtime(memory, program) if program else None
                yield _identify(memory, image.start, verdicts[key], moved)


def _examine(folder: Path, memory: Memory, image: Image) -> Contents:
    elf = LoadedElf(memory, image.start)
    symbols = elf.exported(_SYMBOLS)
    if _RUNTIME not in symbols:
        with mapped_file(folder, memory, image) as file, contextlib.suppress(BadMemory):
            if file:
                symbols |= elf.unexported(file, (*_SYMBOLS, _RUNTIME_SECTION))
        if _RUNTIME_SECTION in symbols:
            symbols.setdefault(_RUNTIME, symbols[_RUNTIME_SECTION])
    return Contents(symbols, elf.bss())


def _copied_runtime(memory: Memory, program: Image) -> int | None:
    """A program that mentions _PyRuntime gets a copy relocation, and the library's lies unused."""
    with contextlib.suppress(BadMemory):
        symbols = LoadedElf(memory, program.start).exported((_RUNTIME, _ANY_VERSION))
        if symbols.keys() == {_RUNTIME}:
            return program.start + symbols[_RUNTIME]
    return None


def _identify(memory: Memory, start: int, contents: Contents, moved: int | None) -> Build:
    symbols = {name: start + offset for name, offset in contents.symbols.items()}
    runtime = moved or symbols.get(_RUNTIME)
    version: Version | None
    free_threaded = False
    if runtime and (header := read_debug_header(memory, runtime)):
        version, free_threaded = Version.from_hex(header[0]), header[1]
    elif _HEXVERSION in symbols:
        version = Version.from_hex(read_int(memory, symbols[_HEXVERSION]))
    else:
        version = find_banner(memory, start + contents.bss.start, start + contents.bss.stop)
    return Build(version, free_threaded, _DEBUG_ONLY in symbols, runtime, symbols.get(_TYPE_TYPE))
