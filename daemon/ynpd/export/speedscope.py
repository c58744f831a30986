"""Exports speedscope's JSON: an evented profile for each thread, with its runs end to end."""

import json
from collections.abc import Iterator

from ynpd.export.sequence import Calls, Track, tracks
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import NO_PARENT

_SCHEMA = "https://www.speedscope.app/file-format-schema.json"


def write(selection: Selection) -> Iterator[bytes]:
    frames = [
        {"name": function.label, "file": function.file, "line": function.line}
        for function in selection.samples.functions
    ]
    head = {"$schema": _SCHEMA, "exporter": "ynp", "shared": {"frames": frames}}
    yield f'{json.dumps(head)[:-1]},"profiles":['.encode()
    calls = Calls(selection.samples.stacks)
    for number, track in enumerate(tracks(selection)):
        yield b"," * bool(number)
        yield from _profile(selection, track, calls)
    yield b"]}"


def _profile(selection: Selection, track: Track, calls: Calls) -> Iterator[bytes]:
    weights_ns = selection.weights_ns[track.runs].tolist()
    head = {
        "type": "evented",
        "name": f"{track.thread.name} ({track.process.app_name}, thread {track.thread.tid})",
        "unit": "nanoseconds",
        "startValue": 0,
        "endValue": sum(weights_ns),
    }
    yield f'{json.dumps(head)[:-1]},"events":['.encode()
    at, comma = 0, ""
    stacks = selection.samples.runs.stack[track.runs].tolist()
    for stack, weight_ns in zip([*stacks, NO_PARENT], [*weights_ns, 0], strict=True):
        for kind, functions in zip("CO", calls.move_to(stack), strict=True):
            for function in functions:
                yield f'{comma}{{"type":"{kind}","frame":{function},"at":{at}}}'.encode()
                comma = ","
        at += weight_ns
    yield b"]}"
