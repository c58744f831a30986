"""Decodes the built-in types and instance attributes in another process's memory."""

import struct
from dataclasses import dataclass

from ynp_attach.cpython.layout import ABSENT, Layout
from ynp_attach.errors import BadMemory
from ynp_attach.process.memory import Memory, read_int

MAX_CHARACTERS = 1 << 16
MAX_DIGITS = 64
MAX_ENTRIES = 1 << 18
MAX_BYTES = 1 << 26  # in one look, since limits on single objects multiply when they nest

# The addresses of a key and its value.
Item = tuple[int, int]

# These bits of tp_flags belong to the stable ABI.
_IS_INT, _IS_STR, _IS_DICT, _IS_TYPE = 1 << 24, 1 << 28, 1 << 29, 1 << 31
_IS_LIST, _IS_TUPLE, _IS_BYTES, _IS_HEAP_TYPE = 1 << 25, 1 << 26, 1 << 27, 1 << 9
_WORD = 8
_PAGE = 4096
_MAX_TYPE_NAME = 128
_DELETED_HASH = 2**64 - 1
_DIGIT_BITS = 30
_GENERAL_KEYS = 0  # the one dk_kind whose entries store a hash
_MAX_LOG2_INDEX_BYTES = 40
_MAX_SHARED_KEYS = 1 << 12
_LEAST_READ_COST = 256


def decode_text(kind: int, raw: bytes) -> str:
    """Decode string data of `kind` bytes a character, keeping surrogates as they are."""
    try:
        if kind == 1:
            return raw.decode("latin-1")
        if kind == 2:
            # Not UTF-16, which would join two surrogates into one character.
            return "".join(map(chr, struct.unpack(f"<{len(raw) // 2}H", raw)))
        if kind == 4:
            return raw.decode("utf-32-le", "surrogatepass")
    except (UnicodeDecodeError, struct.error) as error:
        raise BadMemory("a string holds something other than characters") from error
    raise BadMemory(f"no string has {kind} bytes a character")


@dataclass(frozen=True, slots=True)
class _Type:
    address: int
    flags: int
    basic_size: int
    item_size: int
    dict_offset: int


class _Rationed:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._left = MAX_BYTES

    def read(self, address: int, size: int) -> bytes:
        self._left -= max(size, _LEAST_READ_COST)
        if self._left < 0:
            raise BadMemory(f"the objects take more than {MAX_BYTES} bytes to read")
        return self._memory.read(address, size)


class Objects:
    """One short look at a target's objects. Whatever is not as expected raises BadMemory.

    Types and keys are read only once, and their addresses get reused: make a new one for each look.
    """

    def __init__(self, memory: Memory, layout: Layout) -> None:
        self._memory = _Rationed(memory)
        self._layout = layout
        self._types: dict[int, _Type] = {}
        self._type_names: dict[int, str] = {}
        self._key_names: dict[int, str | None] = {}
        self._shared_keys: dict[int, list[int]] = {}
        self._cached_keys: dict[int, int] = {}

    def type_name(self, address: int) -> str:
        """Return `tp_name` of the object's type. Only a type written in C names its module."""
        type_ = self._type_of(address).address
        if type_ not in self._type_names:
            start = read_int(self._memory, type_ + self._layout.type_name)
            raw = self._memory.read(start, min(_MAX_TYPE_NAME, _PAGE - start % _PAGE))
            if b"\0" not in raw:  # only now is the next page known to be mapped
                raw = self._memory.read(start, _MAX_TYPE_NAME)
            self._type_names[type_] = raw.partition(b"\0")[0].decode(errors="replace")
        return self._type_names[type_]

    def builtin_name(self, address: int) -> str:
        """Like `type_name`, but "" for a class, which may call itself `int` if it likes."""
        return "" if self._type_of(address).flags & _IS_HEAP_TYPE else self.type_name(address)

    def length(self, address: int) -> int:
        """Return `len` of a str, bytes, tuple, list, dict or set."""
        layout = self._layout
        offset = {
            "str": layout.str_length,
            "dict": layout.dict_used,
            "set": layout.set_used,
            "frozenset": layout.set_used,
        }.get(self.builtin_name(address), layout.object_size)
        return read_int(self._memory, address + offset)

    def text(self, address: int, limit: int | None = None) -> str:
        """Return a str, or its first `limit` characters."""
        layout = self._layout
        head = self._head(address, layout.str_ascii_data, _IS_STR, "str")
        length, state = _field(head, layout.str_length), _field(head, layout.str_state, 4)
        if limit is not None:
            length = min(length, limit)
        if length > MAX_CHARACTERS:
            raise BadMemory(f"the str at {address:#x} claims {length} characters")
        if not state >> layout.str_compact_shift & 1:
            data = read_int(self._memory, address + layout.str_compact_data)
        elif state >> layout.str_ascii_shift & 1:
            data = address + layout.str_ascii_data
        else:
            data = address + layout.str_compact_data
        kind = state >> layout.str_kind_shift & 7
        return decode_text(kind, self._memory.read(data, length * kind))

    def integer(self, address: int) -> int:
        layout = self._layout
        head = self._head(address, layout.int_digits, _IS_INT, "int")
        if layout.int_tag == ABSENT:
            size = _signed(head, layout.object_size)
            count, negative = abs(size), size < 0
        else:
            tag = _field(head, layout.int_tag)
            count, negative = tag >> 3, tag & 3 == 2
        if count > MAX_DIGITS:
            raise BadMemory(f"the int at {address:#x} claims {count} digits")
        value = 0
        digits = self._memory.read(address + layout.int_digits, 4 * count)
        for digit in reversed(struct.unpack(f"<{count}I", digits)):
            if digit >> _DIGIT_BITS:
                raise BadMemory(f"the int at {address:#x} has an impossible digit")
            value = value << _DIGIT_BITS | digit
        return -value if negative else value

    def real(self, address: int) -> float:
        self._expect(address, "float")
        value: float = struct.unpack("d", self._memory.read(address + self._layout.float_value, 8))[
            0
        ]
        return value

    def data(self, address: int, limit: int = MAX_BYTES) -> bytes:
        """Return the first `limit` bytes of a `bytes`."""
        layout = self._layout
        head = self._head(address, layout.bytes_data, _IS_BYTES, "bytes")
        size = min(_field(head, layout.object_size), limit)
        return self._memory.read(address + layout.bytes_data, size)

    def elements(self, address: int, limit: int = MAX_ENTRIES) -> list[int]:
        """Return the first `limit` elements of a tuple or list."""
        layout = self._layout
        head = self._head(address, layout.object_size + _WORD, _IS_TUPLE | _IS_LIST, "sequence")
        start = address + layout.tuple_items
        if self._type(_field(head, layout.object_type)).flags & _IS_LIST:
            start = read_int(self._memory, address + layout.list_items)
        count = min(_field(head, layout.object_size), limit)
        return _words(self._memory.read(start, count * _WORD))

    def members(self, address: int, limit: int = MAX_ENTRIES) -> list[int]:
        """Return the members of a set or frozenset that are in the first `limit` of its slots."""
        layout = self._layout
        self._expect(address, "set", "frozenset")
        head = self._memory.read(address, layout.set_table + _WORD)
        slots = min(_field(head, layout.set_mask) + 1, limit)
        table = self._memory.read(_field(head, layout.set_table), slots * 2 * _WORD)
        entries = struct.iter_unpack("<QQ", table)
        return [key for key, hash_ in entries if key and hash_ != _DELETED_HASH]

    def cell_content(self, address: int) -> int | None:
        self._expect(address, "cell")
        return read_int(self._memory, address + self._layout.cell_value) or None

    def items(self, address: int, limit: int | None = None) -> list[Item]:
        """Return a dict's items, or those among its first `limit` entries, which may be deleted.

        Those of an instance's dict may be out of insertion order.
        """
        layout = self._layout
        head = self._head(address, layout.dict_values + _WORD, _IS_DICT, "dict")
        keys, values = _field(head, layout.dict_keys), _field(head, layout.dict_values)
        if values:
            return self._split_items(keys, values)
        return _present(*self._entries(keys, MAX_ENTRIES, limit))

    def attributes(self, address: int) -> list[Item]:
        """Return the items of an instance's or module's `__dict__`, even if it is not built yet."""
        layout = self._layout
        type_ = self._type_of(address)
        if _has(type_, layout.flag_managed_dict):
            if values := self._unbuilt_values(address, type_):
                return self._split_items(self._keys_of(type_), values)
            slot = address - layout.managed_dict_before
        elif type_.dict_offset > 0:
            slot = address + type_.dict_offset
        elif type_.dict_offset < 0:
            # A negative offset counts from the end of an object whose size varies.
            count = abs(read_int(self._memory, address + layout.object_size, signed=True))
            size = type_.basic_size + count * type_.item_size
            slot = address + size + -size % _WORD + type_.dict_offset
        else:
            return []
        dict_address = read_int(self._memory, slot)
        return self.items(dict_address) if dict_address else []

    def key_name(self, address: int) -> str | None:
        """Return the text of a dict key, or None if it is not a str."""
        if address not in self._key_names:
            type_ = self._type_of(address)
            self._key_names[address] = self.text(address) if type_.flags & _IS_STR else None
        return self._key_names[address]

    def find(self, items: list[Item], name: str) -> int | None:
        """Return the address of the value whose key is the str `name`."""
        return next((value for key, value in items if self.key_name(key) == name), None)

    def attribute(self, address: int, name: str) -> int | None:
        """Return the address of what an instance's `__dict__` has under `name`."""
        return self.find(self.attributes(address), name)

    def _expect(self, address: int, *names: str) -> None:
        if self.builtin_name(address) not in names:
            raise BadMemory(f"the object at {address:#x} is no {names[0]}")

    def _type_of(self, address: int) -> _Type:
        return self._type(read_int(self._memory, address + self._layout.object_type))

    def _head(self, address: int, size: int, flag: int, what: str) -> bytes:
        head = self._memory.read(address, size)
        if not self._type(_field(head, self._layout.object_type)).flags & flag:
            raise BadMemory(f"the object at {address:#x} is no {what}")
        return head

    def _type(self, address: int) -> _Type:
        if address not in self._types:
            layout = self._layout
            raw = self._memory.read(address, layout.type_dict_offset + _WORD)
            metatype = _field(raw, layout.object_type)
            if not read_int(self._memory, metatype + layout.type_flags) & _IS_TYPE:
                raise BadMemory(f"the object at {address:#x} is no type")
            self._types[address] = _Type(
                address,
                flags=_field(raw, layout.type_flags),
                basic_size=_field(raw, layout.type_basic_size),
                item_size=_field(raw, layout.type_item_size),
                dict_offset=_signed(raw, layout.type_dict_offset),
            )
        return self._types[address]

    def _unbuilt_values(self, address: int, type_: _Type) -> int:
        """Return the address of the values that stand in for a managed dict, or 0."""
        layout = self._layout
        if layout.managed_values_before == ABSENT:
            if not _has(type_, layout.flag_inline_values):
                return 0
            inline = address + type_.basic_size
            return inline if read_int(self._memory, inline + layout.values_valid, 1) else 0
        pointer = read_int(self._memory, address - layout.managed_values_before)
        if layout.managed_values_before != layout.managed_dict_before:
            return pointer
        # One word is either the dict, or the address of the values less one.
        return pointer + 1 if pointer & 1 else 0

    def _keys_of(self, type_: _Type) -> int:
        if type_.address not in self._cached_keys:
            slot = type_.address + self._layout.type_cached_keys
            self._cached_keys[type_.address] = read_int(self._memory, slot)
        return self._cached_keys[type_.address]

    def _split_items(self, keys_address: int, values_address: int) -> list[Item]:
        layout = self._layout
        if keys_address not in self._shared_keys:
            self._shared_keys[keys_address] = self._entries(keys_address, _MAX_SHARED_KEYS)[0]
        keys = self._shared_keys[keys_address]
        raw = self._memory.read(values_address, layout.values_items + _WORD * len(keys))
        values = _words(raw[layout.values_items :])
        if layout.values_capacity != ABSENT:
            del values[raw[layout.values_capacity] :]
        return _present(keys, values)

    def _entries(
        self, address: int, limit: int, leading: int | None = None
    ) -> tuple[list[int], list[int]]:
        """Return the keys and the values of a keys object, whose entries follow its index."""
        layout = self._layout
        head = self._memory.read(address, layout.keys_indices)
        if layout.keys_kind == ABSENT:
            slots = _field(head, layout.keys_slots)
            index_bytes = slots * (1 if slots <= 0xFF else 2 if slots <= 0xFFFF else 4)
            width = 3
        else:
            index_bytes = 1 << head[layout.keys_log2_index_bytes]
            width = 3 if head[layout.keys_kind] == _GENERAL_KEYS else 2
        count = _field(head, layout.keys_entry_count)
        if leading is not None:
            count = min(count, leading)
        if count > min(limit, index_bytes) or index_bytes >> _MAX_LOG2_INDEX_BYTES:
            raise BadMemory(f"the dict keys at {address:#x} claim {count} entries")
        start = address + layout.keys_indices + index_bytes
        words = _words(self._memory.read(start, count * width * _WORD))
        return words[width - 2 :: width], words[width - 1 :: width]


def _has(type_: _Type, flag: int) -> bool:
    return flag != ABSENT and bool(type_.flags & flag)


def _field(raw: bytes, offset: int, size: int = _WORD) -> int:
    return int.from_bytes(raw[offset : offset + size], "little")


def _signed(raw: bytes, offset: int) -> int:
    return int.from_bytes(raw[offset : offset + _WORD], "little", signed=True)


def _words(raw: bytes) -> list[int]:
    return memoryview(raw).cast("Q").tolist()


def _present(keys: list[int], values: list[int]) -> list[Item]:
    return [(key, value) for key, value in zip(keys, values, strict=False) if key and value]
