"""Writes declarations.py: api.h as cffi parses it, which is too slow to do at each start."""

import io
import zlib
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from cffi import FFI


def declarations() -> str:
    header = Path(__file__).with_name("api.h").read_bytes()
    parser: Any = FFI()
    parser.cdef(header.decode())
    parser.set_source("ynp_attach.core.declarations", None)
    code = io.StringIO()
    with redirect_stdout(io.StringIO()):  # cffi reports its progress there
        parser.emit_python_code(code)
    return (
        '"""Generated from api.h by `python -m ynp_attach.core.generate`."""\n'
        f"# ruff: noqa\n# fmt: off\n# mypy: ignore-errors\n{code.getvalue()}"
        f"HEADER_CRC = {zlib.crc32(header)}\n"
    )


if __name__ == "__main__":
    Path(__file__).with_name("declarations.py").write_text(declarations())
