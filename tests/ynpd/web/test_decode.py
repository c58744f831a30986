"""The page's decoder reads what Python's protobuf writes."""

import json
import random
from base64 import b64encode

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass

from ynp.v1 import timeline_pb2, view_pb2
from ynpd.web.rpcs import RPCS

TIMES = ("Timestamp", "Duration")
DECODE = """async (cases) => {
    const {decode} = await import("./decode.js");
    const plain = (value) =>
        value instanceof Map ? plain(Object.fromEntries(value))
        : Array.isArray(value) || value instanceof Uint8Array ? [...value].map(plain)
        : typeof value === "object" ? Object.fromEntries(Object.entries(value).map(plain))
        : value ?? null;
    return JSON.stringify(cases.map(([rpc, text]) => {
        try {
            return plain(decode(rpc, Uint8Array.from(atob(text), (c) => c.charCodeAt(0))));
        } catch (error) {
            return error.message;
        }
    }));
}"""


@pytest.fixture
def decode(ui, page):
    page.goto(f"{ui.url}decode.js")

    def run(*cases):
        text = page.evaluate(DECODE, [(rpc, b64encode(data).decode()) for rpc, data in cases])
        return json.loads(text, parse_int=float)

    return run


def scalar(field, rng):
    if field.enum_type:
        return rng.choice(field.enum_type.values).number
    match field.cpp_type:
        case Field.CPPTYPE_STRING if field.type == Field.TYPE_BYTES:
            return rng.randbytes(rng.randrange(5))
        case Field.CPPTYPE_STRING:
            # "Aa" and "BB" have one hash.
            return rng.choice(["", "Aa", "BB", "\ufeffé\0", "😀" * 40, "__proto__", "</script>"])
        case Field.CPPTYPE_BOOL:
            return field.name != "continued" and rng.random() < 0.5
        case Field.CPPTYPE_DOUBLE | Field.CPPTYPE_FLOAT:
            return rng.uniform(-1e9, 1e9)
    bits = 32 if field.cpp_type in (Field.CPPTYPE_INT32, Field.CPPTYPE_UINT32) else 64
    value = rng.choice([rng.getrandbits(rng.randint(0, bits)), 2**bits - 1, 2 ** (bits - 1)])
    signed = field.cpp_type in (Field.CPPTYPE_INT32, Field.CPPTYPE_INT64)
    return value - 2**bits if signed and value >> (bits - 1) else value


def is_map(field):
    return field.message_type and field.message_type.GetOptions().map_entry


def fill(message, rng, depth=0):
    if message.DESCRIPTOR.name in TIMES:
        message.FromNanoseconds(rng.randrange(10**9, 2 * 10**18) | 1)
        return message
    for field in message.DESCRIPTOR.fields:
        if rng.random() < 0.3 or (field.message_type and depth > 4):
            continue
        value = getattr(message, field.name)
        for _ in range(rng.randrange(3) if field.is_repeated else 1):
            if is_map(field):
                key, item = field.message_type.fields
                if item.message_type:
                    fill(value[scalar(key, rng)], rng, depth + 1)
                else:
                    value[scalar(key, rng)] = scalar(item, rng)
            elif field.message_type:
                fill(value.add() if field.is_repeated else value, rng, depth + 1)
            elif field.is_repeated:
                value.append(scalar(field, rng))
            else:
                setattr(message, field.name, scalar(field, rng))
    return message


def expected(message):
    def one(field, value):
        if field.message_type:
            return expected(value)
        if field.enum_type:
            return field.enum_type.values_by_number[value].name
        if type(value) is int:
            return float(value)
        return list(value) if isinstance(value, bytes) else value

    def member(field):
        value = getattr(message, field.name)
        if is_map(field):
            return {key: one(field.message_type.fields[1], value[key]) for key in value}
        if field.is_repeated:
            return [one(field, each) for each in value]
        return one(field, value) if not field.has_presence or message.HasField(field.name) else None

    if message.DESCRIPTOR.name in TIMES:
        return pytest.approx(message.ToNanoseconds() / 1e6, abs=1e-3)
    return {field.name: member(field) for field in message.DESCRIPTOR.fields}


def test_random_replies_of_every_call_merge_as_in_python(decode):
    rng, cases, wanted = random.Random(6), [], []
    for name, method in RPCS.items():
        kind = GetMessageClass(method.output_type)
        for parts in 0, 1, 1, 2, 3, 3:
            data = b"".join(fill(kind(), rng).SerializeToString() for _ in range(parts))
            cases.append((name, data))
            wanted.append(expected(kind.FromString(data)))
    for found, reply in zip(decode(*cases), wanted, strict=True):
        assert found == reply


def test_continued_stacks_are_joined(decode):
    pieces = [("a", False), ("b", True), ("c", True), ("d", False)]
    threads = [{"frames": [{"function": name}], "continued": more} for name, more in pieces]
    data = timeline_pb2.GetStacksResponse(threads=threads).SerializeToString()
    (reply,) = decode(("GetStacks", data))
    stacks = [[frame["function"] for frame in thread["frames"]] for thread in reply["threads"]]
    assert stacks == [["a", "b", "c"], ["d"]]


def test_a_newer_daemons_reply_is_read_and_a_cut_one_refused(decode):
    data = view_pb2.GetGridResponse(rows=[{"name": "f", "kind": 99}]).SerializeToString()
    unknown = b"\x78\xff\x01" + b"\x79" + bytes(8) + b"\x7a\x02hi" + b"\x7d" + bytes(4)
    newer, cut = decode(("GetGrid", unknown + data), ("GetGrid", data[:-1]))
    assert newer == expected(view_pb2.GetGridResponse(rows=[{"name": "f"}]))
    assert cut == "The reply is cut short."
