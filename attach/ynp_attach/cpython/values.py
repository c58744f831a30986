"""Spells a target's values much as `repr` would, running none of its code."""

import contextlib
from collections.abc import Iterator

from ynp_attach.cpython.objects import Objects
from ynp_attach.errors import BadMemory

MAX_LENGTH = 200  # characters in one value, before the brackets that close it
MAX_NESTING = 3

_MAX_ELEMENTS = 20
_ENTRIES_SEARCHED = 256  # of a dict or set, which have gaps
_BRACKETS = {
    "tuple": ("(", ")"),
    "list": ("[", "]"),
    "dict": ("{", "}"),
    "set": ("{", "}"),
    "frozenset": ("frozenset({", "})"),
}
_CUT = "…"


def spell(objects: Objects, address: int) -> str:
    """What is left out is marked with an ellipsis, outside any quotes. Raises BadMemory."""
    return _spell(objects, address, MAX_LENGTH, MAX_NESTING)


def is_container(objects: Objects, address: int) -> bool:
    """Tell whether its spelling takes in other objects."""
    return objects.builtin_name(address) in _BRACKETS


def _spell(objects: Objects, address: int, room: int, nesting: int) -> str:
    match kind := objects.builtin_name(address):
        case "NoneType":
            return "None"
        case "bool":
            return repr(bool(objects.integer(address)))
        case "float":
            return repr(objects.real(address))
        case "int":
            # Leading digits alone would read as a smaller number.
            with contextlib.suppress(BadMemory):
                if len(digits := repr(objects.integer(address))) <= MAX_LENGTH:
                    return digits
        case "str":
            return _quoted(objects.text(address, room + 1), room)
        case "bytes":
            return _quoted(objects.data(address, room + 1), room)
        case _ if kind in _BRACKETS:
            return _container(objects, address, kind, room, nesting)
    name = objects.type_name(address)
    return f"<{name if name.isprintable() else repr(name)} at {address:#x}>"


def _quoted(start: str | bytes, room: int) -> str:
    kept = start[:room]
    while kept and len(repr(kept)) > room + len("b''"):  # escapes take up to ten characters
        kept = kept[: len(kept) * 3 // 4]
    return repr(kept) + _CUT * (len(kept) < len(start))


def _container(objects: Objects, address: int, kind: str, room: int, nesting: int) -> str:
    length = objects.length(address)
    if not length and kind in ("set", "frozenset"):
        return f"{kind}()"
    opening, closing = _BRACKETS[kind]
    room -= len(opening)
    parts: list[str] = []
    for entry in _entries(objects, address, kind) if nesting else ():
        if room <= 0 or len(parts) == _MAX_ELEMENTS:
            break
        halves = []
        for each in entry:
            halves.append(_spell(objects, each, max(room, 0), nesting - 1))
            room -= len(halves[-1]) + len(", ")
        parts.append(": ".join(halves))
    if len(parts) < length:
        parts.append(f"{_CUT} {length - len(parts):,} more" if parts else _CUT)
    elif kind == "tuple" and length == 1:
        closing = ",)"
    return opening + ", ".join(parts) + closing


def _entries(objects: Objects, address: int, kind: str) -> Iterator[tuple[int, ...]]:
    if kind == "dict":
        return iter(objects.items(address, _ENTRIES_SEARCHED))
    if kind in ("set", "frozenset"):
        return zip(objects.members(address, _ENTRIES_SEARCHED))
    return zip(objects.elements(address, _MAX_ELEMENTS))
