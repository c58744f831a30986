"""Loads the C core through cffi."""

import zlib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ynp_attach.core import declarations
from ynp_attach.cpython.layout import Layout

if zlib.crc32(Path(__file__).with_name("api.h").read_bytes()) != declarations.HEADER_CRC:
    raise ImportError("api.h has changed: run `python -m ynp_attach.core.generate`")
ffi: Any = declarations.ffi

_library = find_spec("ynp_attach.core.libynp")
if _library is None or _library.origin is None:
    raise ImportError("the C core is not built: install the package with pip")
lib: Any = ffi.dlopen(_library.origin)


def layout_fields(layout: Layout) -> dict[str, int]:
    """Return the part of a layout that `struct ynp_layout` has."""
    return {name: getattr(layout, name) for name, _ in ffi.typeof("struct ynp_layout").fields}


def contents(buffer: Any) -> bytes:
    """Copy a `struct ynp_buffer`."""
    return ffi.buffer(buffer.data, buffer.size)[:] if buffer.size else b""
