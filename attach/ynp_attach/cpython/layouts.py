"""Chooses the layouts that a target may have, from the tables and from what it says of itself."""

import struct

from ynp_attach.cpython.layout import Layout
from ynp_attach.cpython.table import Release, Table, load_table, releases
from ynp_attach.errors import BadMemory, UnsupportedPython
from ynp_attach.process.memory import Memory

# No offset in a Layout reaches these, whatever the target claims.
MAX_STATE_OFFSET = 1 << 20  # within the runtime or an interpreter
MAX_OFFSET = 2048  # within anything else

_COOKIE = b"xdebugpy"
_HEADER = struct.Struct("<8sQQ")
_WORD = struct.Struct("<Q")

# A field that _Py_DebugOffsets omits keeps its distance from a neighbour that it has.
_NEIGHBOURS = {
    "interp_next_thread_id": "interp_threads_head",
    "gil_switch_number": "gil_locked",
    "gil_cond": "gil_locked",
    "gil_switch_cond": "gil_locked",
    "gil_size": "gil_locked",
    "gc_stats": "gc_collecting",
    "tstate_id": "tstate_native_id",
    "tstate_dict": "tstate_pthread",
    "tstate_context": "tstate_native_id",
    "tstate_raised": "tstate_frame",
    "tstate_handled": "tstate_frame",
    "frame_globals": "frame_previous",
    "code_first_traceable": "code_bytecode",
    "code_version": "code_first_line",
    "str_compact_data": "str_ascii_data",
}


def read_debug_header(memory: Memory, runtime_address: int) -> tuple[int, bool] | None:
    """Return the hexversion and whether the build is free-threaded, if the runtime states them."""
    try:
        cookie, version, free_threaded = _HEADER.unpack(memory.read(runtime_address, _HEADER.size))
    except BadMemory:
        return None
    return (version, bool(free_threaded)) if cookie == _COOKIE else None


def candidates(
    version: tuple[int, int, int], free_threaded: bool, memory: Memory, runtime_address: int
) -> list[Layout]:
    """Return at least one layout, most likely first, for the caller to try on the live runtime.

    Raises UnsupportedPython, or BadMemory if the target's own offsets cannot be read.
    """
    name = "{}CPython {}.{}.{}".format("free-threaded " if free_threaded else "", *version)
    known = releases()
    series = [release for release in known if release.series == (*version[:2], free_threaded)]
    if not series:
        raise UnsupportedPython(
            f"{name} is not supported.", f"Run the program on {_supported(known)}."
        )
    # A table holds from its release on, so those up to the target's come before later ones.
    series.sort(key=lambda r: (r.version > version, abs(r.version[2] - version[2])))
    found = [_layout(load_table(release), memory, runtime_address) for release in series]
    layouts = dict.fromkeys(filter(None, found))
    if not layouts:
        raise UnsupportedPython(
            f"The debug offsets of this {name} are out of range.",
            "Run the program on an unmodified final release of CPython.",
        )
    return list(layouts)


def _layout(table: Table, memory: Memory, runtime_address: int) -> Layout | None:
    if not table.debug_offsets:
        return Layout(**table.layout)
    block = memory.read(runtime_address, max(table.debug_offsets.values()) + _WORD.size)
    stated = {name: _WORD.unpack_from(block, at)[0] for name, at in table.debug_offsets.items()}
    # The target counts the GIL's fields from the start of the interpreter that embeds it.
    own_gil = stated.pop("own_gil")
    stated["gil_last_holder"] -= own_gil
    stated["gil_locked"] -= own_gil
    for name, neighbour in _NEIGHBOURS.items():
        stated.setdefault(name, table.layout[name] + stated[neighbour] - table.layout[neighbour])
    if all(0 <= offset < _limit(name) for name, offset in stated.items()):
        return Layout(**table.layout | stated)
    return None


def _limit(name: str) -> int:
    return MAX_STATE_OFFSET if name.startswith(("runtime_", "interp_")) else MAX_OFFSET


def _supported(known: list[Release]) -> str:
    def span(free_threaded: bool) -> str:
        minors = ["{}.{}".format(*r.version) for r in known if r.series[2] == free_threaded]
        return " to ".join(dict.fromkeys([minors[0], minors[-1]]))

    return f"CPython {span(False)}, or free-threaded {span(True)}"
