"""Our end of the two memfds that the bootstrap's thread makes in the target."""

import contextlib
import fcntl
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from ynp_attach.agent.loading.library import MEMFD, Library
from ynp_attach.agent.loading.own_proc import descriptor_path
from ynp_attach.process.maps import images
from ynp_attach.target import Target

LOADED = "+"

_AGENT_MEMFD = "/memfd:ynp-agent (deleted)"
_GREETING = struct.Struct("<QII")  # the ticket, the thread's id, and the agent's descriptor
_ORDER = struct.Struct("<Q24s96s")  # an entry point or 0, a symbol and a path
_TRAILER_BYTES = 4096
_SEALS = fcntl.F_SEAL_SEAL | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW
_SEAL_EXEC = 0x20  # there from the start under vm.memfd_noexec


class Handover:
    """It owns its descriptors until `close`."""

    def __init__(self, library_fd: int, agent_fd: int, their_tid: int, their_fd: int) -> None:
        self.agent_fd = agent_fd
        self._library_fd = library_fd
        self._their_tid, self._their_fd = their_tid, their_fd
        self._answer_at = 0

    def send(self, target: Target, library: Library) -> None:
        copies = [image for image in images(target.process) if image.path == MEMFD]
        entry = next(filter(None, (library.entry_in(target.memory, copy) for copy in copies)), 0)
        # dlopen knows a library by its name, so that of each build must be new.
        path = "/" * len(copies) + descriptor_path(target.process, self._their_tid, self._their_fd)
        content = b"" if entry else library.content
        order = _ORDER.pack(entry, b"ynp_agent_main", path.encode())
        with open(self._library_fd, "wb", closefd=False) as file:
            file.write(content + order.ljust(_TRAILER_BYTES, b"\0"))
        self._answer_at = len(content) + _ORDER.size
        fcntl.fcntl(self._library_fd, fcntl.F_ADD_SEALS, _SEALS)

    def answer(self) -> str:
        """LOADED, the words of dlerror, or nothing yet."""
        text = os.pread(self._library_fd, 512, self._answer_at).partition(b"\0")[0]
        return "".join(filter(str.isprintable, text.decode(errors="replace")))

    def is_held_in(self, folder: Path) -> bool:
        """False once the bootstrap's thread has answered, or has given up waiting for us."""
        with contextlib.suppress(FileNotFoundError):
            theirs = (folder / "fd" / str(self._their_fd)).stat()
            return os.path.samestat(theirs, os.fstat(self._library_fd))
        return False

    def close(self) -> None:
        os.close(self._library_fd)
        os.close(self.agent_fd)


def find_handover(folder: Path, ticket: int) -> Handover | None:
    """Look among a process's descriptors for those that were made for this ticket."""
    for link in _named(folder / "fd", MEMFD):
        with contextlib.suppress(FileNotFoundError, struct.error), contextlib.ExitStack() as stack:
            library_fd = _open_unsealed(link, MEMFD)
            stack.callback(os.close, library_fd)
            theirs, tid, number = _GREETING.unpack(os.pread(library_fd, _GREETING.size, 0))
            if theirs == ticket:
                agent_fd = _open_unsealed(link.with_name(str(number)), _AGENT_MEMFD)
                stack.pop_all()
                return Handover(library_fd, agent_fd, tid, int(link.name))
    return None


def _named(descriptors: Path, name: str) -> Iterator[Path]:
    for link in descriptors.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if str(link.readlink()) == name:
                yield link


def _open_unsealed(link: Path, name: str) -> int:
    """The number may stand for any file by now, so pin it, and look before opening it."""
    pin = os.open(link, os.O_PATH)
    try:
        pinned = Path(f"/proc/self/fd/{pin}")
        if str(pinned.readlink()) == name and pinned.is_file():
            with pinned.open("rb", buffering=0) as file, contextlib.suppress(OSError):
                # Any other file has no seals to get, or F_SEAL_SEAL.
                if not fcntl.fcntl(file, fcntl.F_GET_SEALS) & ~_SEAL_EXEC:
                    return os.open(pinned, os.O_RDWR)
        raise FileNotFoundError(link)
    finally:
        os.close(pin)
