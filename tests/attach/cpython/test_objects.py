"""Objects decode to what a real interpreter built, and garbage only ever raises BadMemory."""

from contextlib import suppress

import pytest

from tests.attach.cpython.fake_memory import Corrupting, Watched, word
from ynp_attach.cpython.objects import MAX_BYTES, MAX_CHARACTERS, Objects, decode_text
from ynp_attach.errors import BadMemory

TEXTS = ["", "plain", "café", "поток", "𐍈🧵", "a\0b", "\udc80", "\ud83e\uddf5", "🧵\udfff"]

CLASSES = """
class Plain: pass
class Slotted: __slots__ = ("slot",)
class Mixed(Slotted): pass
class Tuple(tuple): pass
class Bytes(bytes): pass
class Int(int): pass
class Error(Exception): pass
class Text(str): pass

def filled(instance, count=3):
    for number in range(count):
        setattr(instance, "имя%d" % number, number + 1000)
    return instance

def after(instance, statement):
    exec(statement, {"it": instance})
    return instance
"""


def look(console):
    return Objects(console.memory, console.layout)


def test_text(console):
    console.run(CLASSES)
    for text in TEXTS:
        for expression in (ascii(text), f"Text({text!a})"):
            assert look(console).text(console.address(expression)) == text


def test_integers(console):
    for number in (0, 1, -1, 2**30 - 1, 2**30, -(2**64), 139_872_345_678_912, 7**200, True):
        assert look(console).integer(console.address(repr(number))) == number


def test_dicts(console):
    console.run(CLASSES)
    for expression in [
        "{}",
        "{'a': 1, 'ключ': None}",
        "{1: 2, 'a': 3, (4,): 5}",
        "after({'a': 1, 'b': 2, 'c': 3}, 'del it[\"b\"]')",
        "after({'a': 1}, 'it.clear()')",
        "{str(n): n for n in range(100)}",
        "{n: n for n in range(200)}",
        # Its table keeps its size, and its indices of four bytes.
        "after(dict.fromkeys(range(25_000)), 'for n in range(9, 24_900): del it[n]')",
        "vars(filled(Plain()))",
        "vars(filled(Plain(), 1))",
        "vars(filled(Plain())).copy()",
        "__import__('collections').defaultdict(int, a=1)",
    ]:
        items = look(console).items(console.address(expression))
        expected = console.value("[(id(key), id(value)) for key, value in kept[0].items()]")
        assert sorted(items) == sorted(map(tuple, expected)), expression


def test_attributes(console):
    console.run(CLASSES)
    for expression in [
        "Plain()",
        "filled(Plain())",
        "after(filled(Plain()), 'del it.имя1')",
        "after(filled(Plain()), 'vars(it)')",
        "after(filled(Plain()), 'vars(it)[1] = 2')",
        "after(filled(Plain()), 'it.__dict__ = dict(new=1)')",
        "after(filled(Plain()), 'it.__class__ = type(\"Other\", (), {})')",
        "filled(Plain(), 100)",
        "Slotted()",
        "filled(Mixed())",
        "filled(Tuple('abc'))",
        "filled(Bytes(b'abc'))",
        "filled(Int(-2**70))",
        "filled(Error())",
        "filled(type(sys)('module'))",
    ]:
        address = console.address(expression)
        # Asking the target builds the dict, so the instance is read both before and after.
        before = look(console).attributes(address)
        pairs = "[(id(k), id(v)) for k, v in getattr(kept[0], '__dict__', {}).items()]"
        expected = sorted(map(tuple, console.value(pairs)))
        assert sorted(before) == sorted(look(console).attributes(address)) == expected, expression


def test_find_passes_over_keys_that_are_not_text(console):
    objects = look(console)
    items = objects.items(console.address("{1: 'one', b'k': 'bytes', 'k': 'text'}"))
    assert objects.text(objects.find(items, "k")) == "text"
    assert objects.find(items, "missing") is None


def test_other_types_and_sizes_past_the_limits_are_refused(console):
    objects = look(console)
    for decode, expression in [
        (objects.text, "b'bytes'"),
        (objects.text, f"'x' * {MAX_CHARACTERS + 1}"),
        (objects.integer, "1.5"),
        (objects.integer, "1 << 100_000"),
        (objects.items, "[1, 2, 3, 4]"),
    ]:
        with pytest.raises(BadMemory):
            decode(console.address(expression))


def test_a_dict_that_claims_too_many_entries_is_refused_unread(console):
    address, layout = console.address("{'a': 1}"), console.layout
    keys = int.from_bytes(console.memory.read(address + layout.dict_keys, 8), "little")
    memory = Watched(console.memory, {keys + layout.keys_entry_count: word(2**40)})
    with pytest.raises(BadMemory, match="claim"):
        Objects(memory, layout).items(address)


def test_one_look_reads_a_bounded_amount(console):
    objects, address = look(console), console.address(f"'x' * {MAX_CHARACTERS}")
    with pytest.raises(BadMemory, match="bytes to read"):
        for _ in range(MAX_BYTES // MAX_CHARACTERS + 1):
            objects.text(address)


def test_garbage_raises_only_bad_memory(console):
    console.run(CLASSES)
    samples = ["'поток'", "Text('🧵')", "2**70", "{1: 2}", "filled(Plain())", "filled(Tuple('a'))"]
    addresses = [0, 2**64 - 8, *map(console.address, samples)]
    decoded = 0
    for seed in range(100):
        objects = Objects(Corrupting(console.memory, seed), console.layout)
        for address in addresses:
            for decode in (objects.text, objects.integer, objects.items, objects.attributes):
                with suppress(BadMemory):
                    decode(address)
                    decoded += 1
    assert decoded > 100


@pytest.mark.parametrize(
    ("kind", "raw"), [(0, b""), (3, b"abc"), (2, b"odd"), (4, b"ab"), (4, b"\0\0\x11\0")]
)
def test_decode_text_refuses_what_no_string_holds(kind, raw):
    with pytest.raises(BadMemory):
        decode_text(kind, raw)
