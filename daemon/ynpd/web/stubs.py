"""Writes the page's view of the .proto files: `python -m ynpd.web.stubs FOLDER`."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FieldDescriptorProto

from ynpd.web.rpcs import RPCS

_NOTICE = "// Generated from the .proto files by `make stubs`. Do not edit."
# For each type that the decoder reads by itself: what it gives, and what a request takes.
_PLAIN = {
    "bool": ("boolean", "boolean"),
    "string": ("string", "string"),
    "bytes": ("Uint8Array", "string"),
    "Timestamp": ("number", "string"),
    "Duration": ("number", "string"),
    **dict.fromkeys(("double", "float", "int32", "uint32", "sint32"), ("number", "number")),
    **dict.fromkeys(("int64", "uint64", "sint64"), ("number", "number")),
}


def _reachable(roots: Iterable[Descriptor]) -> dict[str, Descriptor]:
    found: dict[str, Descriptor] = {}
    pending = list(roots)
    while pending:
        message = pending.pop()
        if _name(message) not in found.keys() | _PLAIN:
            found[_name(message)] = message
            pending += [field.message_type for field in message.fields if field.message_type]
    return dict(sorted(found.items()))


def _name(kind: Descriptor | EnumDescriptor) -> str:
    return kind.full_name.removeprefix(f"{kind.file.package}.").replace(".", "_")


def _type(field: FieldDescriptor) -> str:
    if named := field.message_type or field.enum_type:
        return _name(named)
    name = FieldDescriptorProto.Type.DESCRIPTOR.values_by_number[field.type].name
    name = name.removeprefix("TYPE_").lower()
    if name not in _PLAIN:
        raise SystemExit(f"{field.full_name}: teach page/decode.js to read {name}.")
    return name


def _label(field: FieldDescriptor) -> str:
    if field.message_type and field.message_type.GetOptions().map_entry:
        return "map"
    return "repeated" if field.is_repeated else "optional" if field.has_presence else "plain"


_REQUESTS = _reachable(method.input_type for method in RPCS.values())
_REPLIES = _reachable(method.output_type for method in RPCS.values())
_ENUMS = {
    _name(field.enum_type): field.enum_type
    for message in (_REQUESTS | _REPLIES).values()
    for field in message.fields
    if field.enum_type
}


def _schema() -> Iterator[str]:
    yield _NOTICE
    yield "\n/** @type {Record<string, [number, string, string, string][]>} */"
    yield "export const messages = {"
    for name, message in _REPLIES.items():
        yield f"  {name}: ["
        for field in message.fields:
            yield f"    {json.dumps([field.number, field.name, _type(field), _label(field)])},"
        yield "  ],"
    yield "};\n\n/** @type {Record<string, Record<number, string>>} */"
    yield "export const enums = {"
    for name, enum in sorted(_ENUMS.items()):
        yield f"  {name}: {{"
        yield from (f'    {value.number}: "{value.name}",' for value in enum.values)
        yield "  },"
    yield "};\n\n/** @type {Record<string, string>} */"
    yield "export const replies = {"
    yield from (f'  {name}: "{_name(method.output_type)}",' for name, method in RPCS.items())
    yield "};"


def _declarations() -> Iterator[str]:
    yield _NOTICE
    yield "// A message that both requests and replies hold is NameInput in a request."
    for name, enum in sorted(_ENUMS.items()):
        choices = "".join(f'\n  | "{value.name}"' for value in enum.values)
        yield f"\nexport type {name} ={choices};"
    for messages, request in (_REPLIES, False), (_REQUESTS, True):
        for name, message in messages.items():
            if not message.GetOptions().map_entry:
                yield f"\nexport interface {_declared(name, request)} {{"
                yield from (f"  {_member(field, request)};" for field in message.fields)
                yield "}"
    yield "\nexport interface Rpcs {"
    for name, method in RPCS.items():
        takes, gives = _declared(_name(method.input_type), True), _name(method.output_type)
        yield f"  {name}: {{ request: {takes}; reply: {gives} }};"
    yield "}"


def _declared(name: str, request: bool) -> str:
    if name in _PLAIN:
        return _PLAIN[name][request]
    return f"{name}Input" if request and name in _REPLIES else name


def _member(field: FieldDescriptor, request: bool) -> str:
    label, kind = _label(field), _declared(_type(field), request)
    if label == "map" and field.message_type:
        pair = ", ".join(_declared(_type(each), request) for each in field.message_type.fields)
        kind = f"{'Record' if request else 'Map'}<{pair}>"
    elif label == "repeated":
        kind += "[]"
    return f"{field.name}{'?' * (request or label == 'optional')}: {kind}"


if __name__ == "__main__":
    for file, lines in ("schema.js", _schema()), ("messages.d.ts", _declarations()):
        Path(sys.argv[1], file).write_text("\n".join(lines) + "\n")
