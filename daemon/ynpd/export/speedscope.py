"""Exports speedscope's JSON: a profile for each thread, with its runs end to end."""

import json
from collections.abc import Iterator

import numpy as np

from ynpd.export.sequence import Calls, Track, tracks
from ynpd.profile.agent_runs import AgentRuns
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import NO_PARENT, sum_by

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
    stack_column, weight_column = (
        selection.samples.runs.stack[track.runs],
        selection.weights_ns[track.runs],
    )
    if isinstance(selection.samples.runs, AgentRuns):  # these have no order of calls
        stack_column, group = np.unique(stack_column, return_inverse=True)
        weight_column = sum_by(group.astype(np.int32), weight_column, len(stack_column))
    stacks, weights_ns = stack_column.tolist(), weight_column.tolist()
    head = {
        "type": "evented",
        "name": f"{track.thread.name} ({track.title}, thread {track.thread.tid})",
        "unit": "none" if selection.unit == "count" else selection.unit,
        "startValue": 0,
        "endValue": sum(weights_ns),
    }
    yield f'{json.dumps(head)[:-1]},"events":['.encode()
    at, comma = 0, ""
    for stack, weight_ns in zip([*stacks, NO_PARENT], [*weights_ns, 0], strict=True):
        for kind, functions in zip("CO", calls.move_to(stack), strict=True):
            for function in functions:
                yield f'{comma}{{"type":"{kind}","frame":{function},"at":{at}}}'.encode()
                comma = ","
        at += weight_ns
    yield b"]}"
