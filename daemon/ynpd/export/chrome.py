"""Exports the Trace Event Format of Chrome's DevTools and Perfetto: nested calls on each thread."""

import json
from collections.abc import Iterator

from ynpd.export.events import intervals
from ynpd.export.sequence import MAX_ID, Calls, Track, tracks
from ynpd.profile.model import PROBES
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import NO_PARENT


def write(selection: Selection) -> Iterator[bytes]:
    """A run begins when it did, unless the one before is not over, and lasts for its weight."""
    names = [
        json.dumps({"name": f.label, "cat": "python", "args": {"file": f.file, "line": f.line}})
        for f in selection.samples.functions
    ]
    calls, all_tracks = Calls(selection.samples.stacks), list(tracks(selection))
    origin_ns = min((int(track.start_ns[0]) for track in all_tracks), default=0)
    yield b'{"displayTimeUnit":"ms","traceEvents":['
    taken: set[tuple[int, int]] = set()
    for number, track in enumerate(all_tracks):
        ids = track.pid, track.thread.tid
        if ids in taken or not track.thread.tid:  # a reused id, or a stand-in
            ids = track.pid, MAX_ID + 1 + number
        taken.add(ids)
        place = {"pid": ids[0], "tid": ids[1], "ph": "M", "cat": "__metadata", "ts": 0}
        titles = {"process_name": track.title, "thread_name": track.thread.name}
        events = (json.dumps({"name": k, "args": {"name": v}, **place}) for k, v in titles.items())
        yield ("," * bool(number) + ",".join(events)).encode()
        if selection.coverage.data == PROBES:
            yield from _events(selection, track, ids, origin_ns)
            continue
        for time_ns, stack in _moves(selection, track):
            stamp = f'"pid":{ids[0]},"tid":{ids[1]},"ts":{(time_ns - origin_ns) / 1000:.3f}'
            for phase, functions in zip("EB", calls.move_to(stack), strict=True):
                for function in functions:
                    yield f',\n{{"ph":"{phase}",{stamp},{names[function][1:]}'.encode()
    yield b"]}"


def _events(
    selection: Selection, track: Track, ids: tuple[int, int], origin_ns: int
) -> Iterator[bytes]:
    """Those of coroutines may overlap without nesting, which only async events are allowed to."""
    open_ends: list[int] = []
    for number, each in enumerate(intervals(selection, track)):
        while open_ends and open_ends[-1] <= each.start_ns:
            open_ends.pop()
        start_us, end_us = (
            (time_ns - origin_ns) / 1000 for time_ns in (each.start_ns, each.end_ns)
        )
        head = {"name": each.title, "cat": each.probe, "pid": ids[0], "tid": ids[1]}
        if open_ends and each.end_ns > open_ends[-1]:
            head["id"] = f"{ids[0]}.{ids[1]}.{number}"
            phases = [{"ph": "b", "ts": start_us}, {"ph": "e", "ts": end_us}]
        else:
            open_ends.append(each.end_ns)
            phases = [{"ph": "X", "ts": start_us, "dur": (each.end_ns - each.start_ns) / 1000}]
        for phase in phases:
            yield f",\n{json.dumps(head | phase | {'args': each.details})}".encode()


def _moves(selection: Selection, track: Track) -> Iterator[tuple[int, int]]:
    """Yield each time at which the thread's stack changes, and the stack from then on."""
    stacks = selection.samples.runs.stack[track.runs].tolist()
    weights_ns = selection.weights_ns[track.runs].tolist()
    now_ns = int(track.start_ns[0])
    for start_ns, stack, weight_ns in zip(track.start_ns.tolist(), stacks, weights_ns, strict=True):
        if start_ns > now_ns:
            yield now_ns, NO_PARENT
            now_ns = start_ns
        yield now_ns, stack
        now_ns += weight_ns
    yield now_ns, NO_PARENT
