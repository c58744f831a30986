"""The agent's library as we have it, and the copies of it that a process has loaded."""

import contextlib
import functools
import io
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from ynp_attach.errors import AttachError, BadMemory
from ynp_attach.process.maps import Image
from ynp_attach.process.memory import Memory, read_int

PATH = Path(__file__).parent.parent / "native" / "libynp_agent.abi3.so"
MEMFD = "/memfd:ynp-library (deleted)"


@dataclass(frozen=True, slots=True)
class Library:
    content: bytes
    bootstrap: bytes  # the code of native/bootstrap.c, without its table
    constant_parts: tuple[tuple[int, bytes], ...]  # the read-only segments, by place
    entry_variable: int  # the place of ynp_agent_entry

    def entry_in(self, memory: Memory, image: Image) -> int:
        """The entry point, if the image is this very build and wholly loaded. Otherwise 0."""
        with contextlib.suppress(BadMemory):
            parts = self.constant_parts
            if all(memory.read(image.start + at, len(part)) == part for at, part in parts):
                return read_int(memory, image.start + self.entry_variable)
        return 0


@functools.cache
def read_library(path: Path) -> Library:
    """Read once, so that an upgrade under a running daemon does not change it."""
    try:
        return _parse(path.read_bytes())
    except (OSError, ELFError, KeyError, ValueError) as error:
        raise AttachError(
            f"The agent's library, {path}, is missing, damaged or of another version of ynpd.",
            "Install ynpd again, and restart the daemon.",
        ) from error


def _parse(content: bytes) -> Library:
    elf = ELFFile(io.BytesIO(content))
    table = elf.get_section_by_name(".dynsym")
    if not isinstance(table, SymbolTableSection):
        raise ValueError("no symbols")
    if _protocol_mark() not in content:
        raise ValueError("built from other sources")
    symbols = {symbol.name: symbol.entry for symbol in table.iter_symbols()}
    bootstrap = symbols["ynp_bootstrap"]
    start = next(elf.address_offsets(bootstrap.st_value))
    parts = tuple(
        (segment["p_vaddr"], segment.data())
        for segment in elf.iter_segments("PT_LOAD")
        if not segment["p_flags"] & P_FLAGS.PF_W
    )
    code = content[start : start + bootstrap.st_size]
    return Library(content, code, parts, symbols["ynp_agent_entry"].st_value)


def _protocol_mark() -> bytes:
    """native/bootstrap.c takes this header in whole, so a stale build cannot pass for ours."""
    return Path(__file__).parent.parent.joinpath("native", "format.h").read_bytes() + b"bootstrap 2"
