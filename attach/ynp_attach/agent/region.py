"""Our side of the memory that is shared with an agent. The target may write anything to it."""

import ctypes
import fcntl
import mmap
import os
from pathlib import Path
from typing import Any

from cffi import FFI

from ynp_attach.cpython.runtime import Runtime
from ynp_attach.errors import AttachError

ffi: Any = FFI()
ffi.cdef((Path(__file__).with_name("native") / "format.h").read_text())
constants: Any = ffi.dlopen(None)

_SIZE = ffi.sizeof("struct ynp_region")
_SEALS = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL
_SYS_FUTEX, _FUTEX_WAKE = 202, 1

_syscall = ctypes.CDLL(None).syscall
_syscall.argtypes = [ctypes.c_long] * 4


class Region:
    """Sets up an empty memfd, which stays the caller's. The mapping ends with its last user."""

    def __init__(self, fd: int, runtime: Runtime) -> None:
        header = ffi.new("struct ynp_header *")
        header.version, header.runtime = constants.YNP_AGENT_VERSION, runtime.address
        fields = ffi.typeof("struct ynp_agent_layout").fields
        header.layout = {name: getattr(runtime.layout, name) for name, _ in fields}
        try:
            os.ftruncate(fd, _SIZE)
            # The header and the mailbox: a page that cannot be had later would be a SIGBUS.
            os.posix_fallocate(fd, 0, ffi.offsetof("struct ynp_region", "names"))
            os.pwrite(fd, ffi.buffer(header), 0)
            fcntl.fcntl(fd, fcntl.F_ADD_SEALS, _SEALS)
            # This checks the size, which can no longer change.
            self.memory = mmap.mmap(fd, _SIZE)
        except (OSError, ValueError) as error:
            raise AttachError(
                f"Cannot share memory with the agent: {error}.", "Try again."
            ) from error
        self.memory.madvise(mmap.MADV_DONTFORK)
        self._fields = ffi.from_buffer("struct ynp_region *", self.memory)
        self.header = self._fields.header

    def part(self, name: str) -> memoryview:
        """A member of `struct ynp_region`, as bytes."""
        start = ffi.offsetof("struct ynp_region", name)
        return memoryview(self.memory)[start : start + ffi.sizeof(getattr(self._fields, name))]

    def ring(self) -> None:
        self.header.doorbell = (self.header.doorbell + 1) & 0xFFFFFFFF
        doorbell = ffi.cast("long", ffi.addressof(self.header, "doorbell"))
        _syscall(_SYS_FUTEX, int(doorbell), _FUTEX_WAKE, 1)
