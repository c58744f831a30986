"""Exports the Firefox Profiler's processed format, in one version, which it upgrades on loading."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ynp.v1 import common_pb2
from ynpd.export.events import intervals
from ynpd.export.sequence import Track, tracks
from ynpd.profile.agent_runs import AgentRuns, Events
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import NO_PARENT, Amounts, Indexes, sum_by

_GECKO_VERSION, _PROCESSED_VERSION = 27, 47
_MAX_SAMPLES = 2_000_000  # past it a whole run is one sample, or a browser could not open the file
_CATEGORIES = [
    {"name": name, "color": color, "subcategories": ["Other"]}
    for name, color in {"Other": "grey", "Python": "yellow", "GC": "orange"}.items()
]
_CATEGORY_OF: dict[int, int] = {common_pb2.FRAME_KIND_PYTHON: 1, common_pb2.FRAME_KIND_GC: 2}
_WEIGHTS = {"nanoseconds": ("tracing-ms", 1e6), "bytes": ("bytes", 1), "count": ("samples", 1)}
_INTERVAL = 1  # a marker's phase
_PROBE_SCHEMA = {
    "name": "Probe",
    "display": ["marker-chart", "marker-table", "timeline-overview"],
    **dict.fromkeys(
        ("chartLabel", "tableLabel", "tooltipLabel"),
        "{marker.data.operation} {marker.data.subject}",
    ),
    "data": [
        *(
            {"key": key, "label": key.title(), "format": "string", "searchable": True}
            for key in ("operation", "subject", "outcome")
        ),
        {"key": "amount", "label": "Bytes or rows", "format": "integer"},
    ],
}


def write(selection: Selection) -> Iterator[bytes]:
    coverage, all_tracks = selection.coverage, list(tracks(selection))
    origin_ns = min((int(track.start_ns[0]) for track in all_tracks), default=0)
    meta = {
        "version": _GECKO_VERSION,
        "preprocessedProfileVersion": _PROCESSED_VERSION,
        "product": coverage.processes[0].app_name if coverage.processes else "ynp",
        "importedFrom": "ynp",
        "interval": 1000 / (coverage.health.requested_rate_hz or 100),
        "startTime": origin_ns / 1e6,
        "processType": 0,
        "stackwalk": 0,
        "symbolicated": True,
        "usesOnlyOneStackType": True,
        "categories": _CATEGORIES,
        "markerSchema": [_PROBE_SCHEMA] * isinstance(selection.samples.runs, Events),
    }
    yield f'{{"meta":{json.dumps(meta)},"libs":[],"pages":[],"threads":['.encode()
    taken: set[int] = set()
    for number, track in enumerate(all_tracks):
        thread = _thread(selection, track, origin_ns)
        if track.thread.tid in taken:  # the viewer wants each once
            thread["tid"] = f"{track.thread.tid}.{number}"
        taken.add(track.thread.tid)
        yield ("," * bool(number) + json.dumps(thread, separators=(",", ":"))).encode()
    yield b"]}"


def _table(**columns: Any) -> dict[str, Any]:
    """The first column is a list. Another may be one value, for every row."""
    length = len(next(iter(columns.values())))
    full = {k: v if isinstance(v, list) else [v] * length for k, v in columns.items()}
    return {**full, "length": length}


def _thread(selection: Selection, track: Track, origin_ns: int) -> dict[str, Any]:
    samples = selection.samples
    runs, time_ns, weight_ns = _samples(selection, track)
    stacks, moved = samples.stacks.pruned(samples.runs.stack[track.runs])
    frames, frame = stacks.distinct_frames()
    used, func = np.unique(stacks.function[frames], return_inverse=True)
    functions = [samples.functions[index] for index in used.tolist()]
    category = np.array([_CATEGORY_OF.get(function.kind, 0) for function in functions])[func]
    strings: dict[str, int] = {}
    events = intervals(selection, track) if isinstance(samples.runs, Events) else []
    weight_type, scale = _WEIGHTS[selection.unit]
    return {
        "name": track.thread.name,
        "isMainThread": track.thread.tid == track.process.pid,
        "processName": track.title,
        "processType": "default",
        "pid": str(track.pid),
        "tid": track.thread.tid,
        "processStartupTime": 0,
        "processShutdownTime": None,
        "registerTime": 0,
        "unregisterTime": None,
        "pausedRanges": [],
        "samples": _table(
            stack=moved[samples.runs.stack[runs]].tolist(),
            time=((time_ns - origin_ns) / 1e6).tolist(),
            weight=(weight_ns / scale).tolist(),
        )
        | {"weightType": weight_type},
        "stackTable": _table(
            frame=frame.tolist(),
            prefix=[None if parent == NO_PARENT else parent for parent in stacks.parent.tolist()],
            category=category[frame].tolist(),
            subcategory=0,
        ),
        "frameTable": _table(
            func=func.tolist(),
            line=[line or None for line in stacks.line[frames].tolist()],
            category=category.tolist(),
            subcategory=0,
            address=-1,
            inlineDepth=0,
            **dict.fromkeys(("nativeSymbol", "innerWindowID", "implementation", "column")),
        ),
        "funcTable": _table(
            name=[strings.setdefault(function.label, len(strings)) for function in functions],
            fileName=[strings.setdefault(function.file, len(strings)) for function in functions],
            lineNumber=[function.line for function in functions],
            columnNumber=None,
            isJS=False,
            relevantForJS=False,
            resource=-1,
        ),
        "markers": _table(
            data=[
                {"type": "Probe", "cause": {"stack": int(moved[each.stack])}, **each.details}
                for each in events
            ],
            name=[strings.setdefault(each.probe, len(strings)) for each in events],
            startTime=[(each.start_ns - origin_ns) / 1e6 for each in events],
            endTime=[(each.end_ns - origin_ns) / 1e6 for each in events],
            phase=_INTERVAL,
            category=0,
        ),
        "resourceTable": _table(lib=[], name=[], host=[], type=[]),
        "nativeSymbols": _table(libIndex=[], address=[], name=[], functionSize=[]),
        "stringArray": list(strings),
    }


def _samples(selection: Selection, track: Track) -> tuple[Indexes, Amounts, Any]:
    """Return the run, time and weight of each sample, in order of time."""
    runs, ticks = selection.samples.runs, selection.samples.ticks
    if isinstance(runs, Events):  # they are markers
        return track.runs[:0], track.start_ns[:0], track.start_ns[:0]
    if isinstance(runs, AgentRuns) and len(runs) > _MAX_SAMPLES:  # a sample for each stack
        _, first, group = np.unique(runs.stack[track.runs], True, True)
        sums = sum_by(group.astype(np.int32), selection.weights_ns[track.runs], len(first))
        order = np.argsort(first)
        return track.runs[first[order]], track.start_ns[first[order]], sums[order]
    counts = np.maximum(runs.count[track.runs], 1)
    if selection.coverage.samples > _MAX_SAMPLES:
        counts = np.ones_like(counts)
    run = np.repeat(track.runs, counts)
    within = np.arange(len(run)) - np.repeat(np.cumsum(counts) - counts, counts)
    time_ns = ticks.time_ns[runs.first_tick[run] + within]
    weight_ns = np.repeat(selection.weights_ns[track.runs] / counts, counts)
    order = np.argsort(time_ns, kind="stable")
    return run[order], time_ns[order], weight_ns[order]
