"""Loads the scan through cffi."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cffi import FFI

ffi: Any = FFI()
ffi.cdef(Path(__file__).with_name("scan_api.h").read_text())

_library = find_spec("ynp_attach.heap.native.libynp_heap")
if _library is None or _library.origin is None:
    raise ImportError("the heap's C library is not built: install the package with pip")
lib: Any = ffi.dlopen(_library.origin)
