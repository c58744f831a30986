"""Fits native/bootstrap.c to one process: the addresses that it calls, and a place for it."""

import contextlib
import re
import struct

from ynp_attach.agent.loading.errand import Stub
from ynp_attach.cpython.elf import LoadedElf
from ynp_attach.errors import AttachError, BadMemory
from ynp_attach.process.maps import Image, images
from ynp_attach.target import Target

# In the order of the bootstrap's table. Before glibc 2.34 they are in libpthread and libdl.
_FROM_LIBC = (
    *("pthread_attr_init", "pthread_attr_setstacksize", "pthread_create"),
    *("pthread_timedjoin_np", "pthread_detach", "dlopen", "dlsym", "dlerror"),
)
_FROM_PYTHON = (
    "PyGILState_Ensure",
    "PyGILState_Release",
    "PyEval_SaveThread",
    "PyEval_RestoreThread",
)
_LIBC = re.compile(r"/(libc|libpthread|libdl|libm|ld-linux|ld-musl|ld)[-.][^/]*$")
_ALIGNMENT = 16

# The C library's own must get through, or setuid() would wait for our thread for ever.
_GLIBC_SIGNALS, _MUSL_SIGNALS = (32, 33), (32, 33, 34)


def make_stub(target: Target, bootstrap: bytes) -> Stub:
    runtime, pid = target.runtime, target.process.pid
    loaded = images(target.process)
    with target.process.folder() as folder:
        program_inode = (folder / "exe").stat().st_ino
    system = _parse(target, [image for image in loaded if _LIBC.search(image.path)])
    python = _parse(
        target,
        [image for image in loaded if image.start <= runtime.address < image.end]
        or [image for image in loaded if image.start <= runtime.address][-1:],  # in its .bss
    )
    program = _parse(target, [image for image in loaded if image.inode == program_inode])

    from_libc = _find(system, _FROM_LIBC)
    if not from_libc or len({image.inode for image in system}) < len(system):
        raise AttachError(
            f"Process {pid} is statically linked, or has no single C library with dlopen.",
            "Run the program on a dynamically linked build of CPython.",
        )
    # A program that mentions _PyRuntime holds it in place of the library.
    shared = [image for image in loaded if "/libpython" in image.path]
    from_python = _find(python, _FROM_PYTHON) or _find(_parse(target, shared), _FROM_PYTHON)
    if not from_python:
        raise AttachError(
            f"The Python in process {pid} does not export its C API, which the agent calls.",
            "Link the program with -rdynamic, or against a shared libpython.",
        )
    musl = any("musl" in image.path.rpartition("/")[2] for image in system)
    blocked = (1 << 64) - 1 - sum(1 << n - 1 for n in (_MUSL_SIGNALS if musl else _GLIBC_SIGNALS))
    table = [blocked, runtime.address + runtime.layout.runtime_finalizing, *from_libc, *from_python]
    return _place(target, bootstrap + struct.pack(f"<{len(table)}Q", *table), system | program)


def _parse(target: Target, chosen: list[Image]) -> dict[Image, LoadedElf]:
    parsed = {}
    for image in chosen:
        with contextlib.suppress(BadMemory):
            parsed[image] = LoadedElf(target.memory, image.start)
    return parsed


def _find(parsed: dict[Image, LoadedElf], names: tuple[str, ...]) -> list[int] | None:
    found: dict[str, int] = {}
    for image, elf in parsed.items():
        found = {name: image.start + at for name, at in elf.exported(names).items()} | found
    return [found[name] for name in names] if len(found) == len(names) else None


def _place(target: Target, code: bytes, permanent: dict[Image, LoadedElf]) -> Stub:
    """A stub is never removed or changed, since a thread may be in it. Equal ones share a place."""
    for image, elf in permanent.items():
        padding = elf.padding()
        start = image.start + padding.start + -padding.start % _ALIGNMENT
        for address in range(start, image.start + padding.stop - len(code) + 1, len(code)):
            stub = Stub(address, code)
            if stub.fits(target.memory.read(address, len(code))):
                return stub
    raise AttachError(
        f"Process {target.process.pid} has no unused room for the agent's bootstrap.",
        "Start the program with `ynp record -- COMMAND`.",
    )
