"""Exports pprof's gzipped protobuf. Field numbers are those of its profile.proto."""

import zlib
from collections.abc import Iterator

import numpy as np

from ynp.v1 import common_pb2, view_pb2
from ynpd.profile.agent_runs import Allocated, Raised
from ynpd.profile.live_bytes import live_by_run
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import Amounts, frames_outward, sum_by

_GZIP = 16 + zlib.MAX_WBITS
_SAMPLE_TYPES = {
    common_pb2.CLOCK_WALL: "wall",
    common_pb2.CLOCK_CPU: "cpu",
    common_pb2.CLOCK_GIL: "gil",
}
_MEASURES = {
    view_pb2.MEASURE_COUNT: "alloc_objects",
    view_pb2.MEASURE_BYTES: "alloc_space",
    view_pb2.MEASURE_LIVE_BYTES: "inuse_space",
}


def write(selection: Selection) -> Iterator[bytes]:
    packer = zlib.compressobj(wbits=_GZIP)
    yield from map(packer.compress, uncompressed(selection))
    yield packer.flush()


def _values(selection: Selection) -> dict[tuple[str, str], Amounts]:
    """By sample type and unit, the value of each run."""
    runs = selection.samples.runs
    if isinstance(runs, Raised):
        return {("exceptions", "count"): runs.exceptions}
    if isinstance(runs, Allocated):
        values = {
            ("alloc_objects", "count"): runs.allocations,
            ("alloc_space", "bytes"): runs.bytes,
        }
        return values | ({} if runs.only_counted else {("inuse_space", "bytes"): live_by_run(runs)})
    return {
        ("calls" if selection.traced else "samples", "count"): selection.counts,
        (_SAMPLE_TYPES[selection.coverage.clock], "nanoseconds"): selection.weights_ns,
    }


def uncompressed(selection: Selection) -> Iterator[bytes]:
    samples, coverage = selection.samples, selection.coverage
    strings = {"": 0}

    def string(text: str) -> int:
        return strings.setdefault(text, len(strings))

    def value_type(name: str, unit: str) -> bytes:
        return _number(1, string(name)) + _number(2, string(unit))

    by_run = _values(selection)
    columns = [sum_by(samples.runs.stack, each, len(samples.stacks)) for each in by_run.values()]
    seen = np.flatnonzero(np.any(columns, axis=0)).astype(np.int32)
    stacks, moved = samples.stacks.pruned(seen)
    frames, location = stacks.distinct_frames()
    ids = [_varint(index + 1) for index in range(len(frames))]
    parent, location_id = stacks.parent.tolist(), [ids[index] for index in location.tolist()]

    types = [value_type(*each) for each in by_run]
    yield b"".join(_bytes(1, each) for each in types)  # sample_type
    for stack in seen.tolist():
        path = b"".join([location_id[i] for i in frames_outward(parent, int(moved[stack]))])
        values = b"".join([_varint(int(column[stack])) for column in columns])
        yield _bytes(2, _bytes(1, path) + _bytes(2, values))  # sample

    # A mapping with has_functions, has_filenames and has_line_numbers keeps the viewer from
    # looking for a binary to take symbols from.
    yield _bytes(3, _number(1, 1) + _number(7, 1) + _number(8, 1) + _number(9, 1))
    for number, frame in enumerate(frames.tolist(), 1):
        place = _number(1, int(stacks.function[frame]) + 1) + _number(2, int(stacks.line[frame]))
        yield _bytes(4, _number(1, number) + _number(2, 1) + _bytes(4, place))  # location
    for index in np.unique(stacks.function).tolist():
        function = samples.functions[index]
        # With a system_name the viewer would take `<module>` for a C++ template, and strip it.
        names = _number(2, string(function.counted_label)) + _number(4, string(function.file))
        yield _bytes(5, _number(1, index + 1) + names + _number(5, function.line))  # function

    if span := samples.span_ns:
        start_ns = samples.ticks.start_ns
        yield _number(9, start_ns) + _number(10, span[1] - start_ns)  # time_nanos, duration_nanos
    yield _bytes(11, types[-1])  # period_type
    if coverage.measure:
        yield _number(14, string(_MEASURES[coverage.measure]))  # default_sample_type
    if coverage.health.requested_rate_hz >= 1e-9:
        yield _number(12, round(1e9 / coverage.health.requested_rate_hz))  # period
    for text in strings:
        yield _bytes(6, text.encode())  # string_table


def _number(field: int, value: int) -> bytes:
    return _varint(field << 3) + _varint(value)


def _bytes(field: int, data: bytes) -> bytes:
    return _varint(field << 3 | 2) + _varint(len(data)) + data


def _varint(value: int) -> bytes:
    value &= (1 << 64) - 1
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
