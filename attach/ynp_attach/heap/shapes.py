"""Works out, from a type and its bases, how to read its instances."""

import struct
from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from ynp_attach.cpython.layout import ABSENT, Layout
from ynp_attach.cpython.objects import Objects
from ynp_attach.errors import BadMemory
from ynp_attach.heap.graph import EdgeKind, HeapClass, NodeKind
from ynp_attach.heap.known_types import KNOWN_TYPES, KnownType
from ynp_attach.heap.native.scan_binding import lib
from ynp_attach.heap.offsets import Offsets
from ynp_attach.heap.tracked import Ranges
from ynp_attach.process.memory import read_int

_WORD = 8
_MAX_BASES = 256
_MAX_BASIC_SIZE = 1 << 24
_MAX_MEMBERS = 4096
_MAX_GUESSED_BYTES = 4096
_MAX_NAME = 256
_TEXT_STEP = 64  # divides a page, so no step runs off a mapping
_MODULE_AMONG = 256  # the first entries of a class's dict

# These belong to the stable ABI: bits of tp_flags, PyMemberDef, and its types for objects.
_IS_HEAP_TYPE, _HAS_GC, _IS_EXCEPTION = 1 << 9, 1 << 14, 1 << 30
_MEMBER = struct.Struct("<Qi4xq16x")
_OBJECT_MEMBERS = (6, 16)


@dataclass(slots=True)
class Shape:
    """See `struct scan_shape`."""

    heap_class: HeapClass
    basic_size: int
    item_size: int = 0
    head_size: int = 0
    dict_offset: int = 0
    weak_list_offset: int = 0
    heap_type: bool = False
    managed_dict: bool = False
    inline_values: bool = False
    literal: bool = False
    body: int = lib.BODY_PLAIN
    node_kind: NodeKind = NodeKind.OBJECT
    name_offset: int = 0
    fields: dict[int, tuple[EdgeKind, str]] = field(default_factory=dict)  # by offset


@dataclass(frozen=True, slots=True)
class _Type:
    address: int
    name: str  # tp_name
    base: int
    flags: int
    basic_size: int
    item_size: int
    dict_offset: int
    weak_list_offset: int
    members: dict[int, str]  # those that hold objects, by offset
    written_in_python: bool


class Shapes:
    def __init__(self, memory: Ranges, layout: Layout, offsets: Offsets) -> None:
        self._memory = memory
        self._layout = layout
        self._offsets = offsets
        self._types: dict[int, _Type] = {}

    def of(self, address: int) -> Shape:
        """Raises BadMemory if the type or one of its bases makes no sense."""
        offsets = self._offsets
        lineage = self._lineage(address)
        own = lineage[-1]
        shape = Shape(
            HeapClass("", "", False),
            own.basic_size,
            own.item_size,
            head_size=offsets["gc_head_size"] * bool(own.flags & _HAS_GC)
            + 2 * _WORD * self._has(own, "flags_preheader"),
            dict_offset=own.dict_offset,
            weak_list_offset=own.weak_list_offset,
            heap_type=bool(own.flags & _IS_HEAP_TYPE),
            managed_dict=self._has(own, "flag_managed_dict"),
            inline_values=self._has(own, "flag_inline_values"),
            literal=not own.flags & _IS_HEAP_TYPE and own.name in ("str", "bytes", "int"),
        )
        estimated, start = False, offsets["header_size"]
        for each in lineage:
            if each.written_in_python:
                self._add_members(shape, each)
            elif known := self._known(each, lineage[0]):
                self._add_known(shape, each, known, start)
            else:
                estimated |= self._add_unknown(shape, each, start)
            start = each.basic_size
        for each in lineage:
            shape.fields.pop(each.dict_offset, None)
            shape.fields.pop(each.weak_list_offset, None)
        shape.heap_class = HeapClass(*self._names(own), estimated)
        return shape

    def _known(self, type_: _Type, first: _Type) -> KnownType | None:
        """Compilers give their own types bare names too: Cython has a static `generator`."""
        known = KNOWN_TYPES.get(type_.name)
        if not known or "." in type_.name:
            return known
        if type_.flags & _IS_HEAP_TYPE:
            return None
        if known.body == lib.BODY_GENERATOR:
            starts = self._memory.starts
            return known if bisect(starts, type_.address) == bisect(starts, first.address) else None
        return known

    def _has(self, type_: _Type, flag: str) -> bool:
        return self._offsets[flag] != ABSENT and bool(type_.flags & self._offsets[flag])

    def _add_members(self, shape: Shape, type_: _Type) -> None:
        for offset, name in type_.members.items():
            shape.fields[offset] = EdgeKind.ATTRIBUTE, name

    def _add_known(self, shape: Shape, type_: _Type, known: KnownType, start: int) -> None:
        offsets = self._offsets
        shape.body, shape.node_kind = known.body, known.node_kind
        shape.name_offset = offsets[known.named_by] if known.named_by else 0
        header = offsets["header_size"]
        labels = {header + index * _WORD: label for index, label in known.words}
        for structure in known.structures:
            labels |= offsets.references(structure)
        shape.fields |= {offset: (known.edge_kind, label) for offset, label in labels.items()}
        if known.guess_from is not None:
            _guess(shape, max(start, header + known.guess_from * _WORD), type_.basic_size)

    def _add_unknown(self, shape: Shape, type_: _Type, start: int) -> bool:
        """Return whether it adds anything to its base that it does not declare."""
        self._add_members(shape, type_)
        declared = {*type_.members, type_.dict_offset, type_.weak_list_offset}
        if type_.item_size and shape.body == lib.BODY_PLAIN:
            start = max(start, self._offsets["object_size"] + _WORD)
            if type_.item_size == _WORD:
                shape.body = lib.BODY_GUESSED_ITEMS
        elif all(offset in declared for offset in range(start, type_.basic_size, _WORD)):
            return False
        _guess(shape, start, type_.basic_size)
        # What a built-in exception leaves undeclared is numbers.
        return not (type_.flags & _IS_EXCEPTION and "." not in type_.name)

    def _lineage(self, address: int) -> list[_Type]:
        """Return the types that lay the instance out, from `object` down."""
        lineage: list[_Type] = []
        while address:
            if len(lineage) == _MAX_BASES:
                raise BadMemory("a type's bases do not end")
            if address not in self._types:
                self._types[address] = self._read_type(address)
            lineage.append(self._types[address])
            address = lineage[-1].base
        return lineage[::-1]

    def _read_type(self, address: int) -> _Type:
        flags = self._field(address, "type_flags")
        name = self._field(address, "type_name")
        sizes = [self._field(address, each) for each in ("type_basic_size", "type_item_size")]
        places = [
            read_int(self._memory, address + self._offsets[each], signed=True)
            for each in ("type_dict_offset", "type_weak_list_offset")
        ]
        if max(map(abs, sizes + places)) > _MAX_BASIC_SIZE:
            raise BadMemory(f"the type at {address:#x} has impossible sizes")
        return _Type(
            address,
            self._c_text(name),
            self._field(address, "type_base"),
            flags,
            basic_size=sizes[0],
            item_size=sizes[1],
            dict_offset=places[0],
            weak_list_offset=places[1],
            members=dict(self._members(self._field(address, "type_members"))),
            written_in_python=bool(flags & _IS_HEAP_TYPE) and self._is_own_name(address, name),
        )

    def _is_own_name(self, address: int, name: int) -> bool:
        """A class statement has tp_name point into `__name__`; C gives a string of its own."""
        text = self._field(address, "type_short_name")
        inline = text + self._offsets["str_ascii_data"]
        return name == inline or name == self._field(text, "str_utf8")

    def _members(self, table: int) -> Iterator[tuple[int, str]]:
        for index in range(_MAX_MEMBERS if table else 0):
            entry = table + index * _MEMBER.size
            if not read_int(self._memory, entry):
                break
            name, kind, offset = _MEMBER.unpack(self._memory.read(entry, _MEMBER.size))
            if kind in _OBJECT_MEMBERS and self._offsets["header_size"] <= offset < _MAX_BASIC_SIZE:
                yield offset, self._c_text(name)

    def _names(self, type_: _Type) -> tuple[str, str]:
        """Return `__qualname__` and `__module__`."""
        module, _, name = type_.name.rpartition(".")
        if not type_.flags & _IS_HEAP_TYPE:
            return name, module or "builtins"
        objects = Objects(self._memory, self._layout)
        with suppress(BadMemory):
            name = objects.text(self._field(type_.address, "type_qualified_name"), _MAX_NAME)
            for key, value in objects.items(self._field(type_.address, "type_dict"), _MODULE_AMONG):
                if objects.key_name(key) == "__module__":
                    module = objects.text(value, _MAX_NAME)
                    break
        return _encodable(name), _encodable(module)

    def _field(self, address: int, name: str) -> int:
        return read_int(self._memory, address + self._offsets[name])

    def _c_text(self, address: int) -> str:
        raw = b""
        while b"\0" not in raw and len(raw) < _MAX_NAME:
            at = address + len(raw)
            raw += self._memory.read(at, _TEXT_STEP - at % _TEXT_STEP)
        return raw.partition(b"\0")[0].decode(errors="replace")


def _guess(shape: Shape, start: int, end: int) -> None:
    start += -start % _WORD
    for offset in range(start, min(end - _WORD + 1, start + _MAX_GUESSED_BYTES), _WORD):
        shape.fields.setdefault(offset, (EdgeKind.GUESSED, ""))


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
