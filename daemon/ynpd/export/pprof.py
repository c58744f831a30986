"""Exports pprof's gzipped protobuf. Field numbers are those of its profile.proto."""

import zlib
from collections.abc import Iterator

import numpy as np

from ynp.v1 import common_pb2
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import frames_outward

_GZIP = 16 + zlib.MAX_WBITS
_SAMPLE_TYPES = {
    common_pb2.CLOCK_WALL: "wall",
    common_pb2.CLOCK_CPU: "cpu",
    common_pb2.CLOCK_GIL: "gil",
}


def write(selection: Selection) -> Iterator[bytes]:
    """Yield a profile whose samples have two values: their number, and time on the clock."""
    packer = zlib.compressobj(wbits=_GZIP)
    yield from map(packer.compress, _profile(selection))
    yield packer.flush()


def _profile(selection: Selection) -> Iterator[bytes]:
    samples, coverage = selection.samples, selection.coverage
    strings = {"": 0}

    def string(text: str) -> int:
        return strings.setdefault(text, len(strings))

    def value_type(name: str, unit: str) -> bytes:
        return _number(1, string(name)) + _number(2, string(unit))

    counts, weights_ns = selection.by_stack()
    stacks, moved = samples.stacks.pruned(np.flatnonzero(counts | weights_ns).astype(np.int32))
    frames, location = stacks.distinct_frames()
    ids = [_varint(index + 1) for index in range(len(frames))]
    parent, location_id = stacks.parent.tolist(), [ids[index] for index in location.tolist()]

    time_type = value_type(_SAMPLE_TYPES[coverage.clock], "nanoseconds")
    yield _bytes(1, value_type("samples", "count")) + _bytes(1, time_type)  # sample_type
    for stack in np.flatnonzero(counts | weights_ns).tolist():
        path = b"".join([location_id[i] for i in frames_outward(parent, int(moved[stack]))])
        values = _varint(int(counts[stack])) + _varint(int(weights_ns[stack]))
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
        names = _number(2, string(function.label)) + _number(4, string(function.file))
        yield _bytes(5, _number(1, index + 1) + names + _number(5, function.line))  # function

    if span := samples.span_ns:
        # The first tick stands for the time before it.
        start_ns = span[0] - int(samples.ticks.weight_ns[samples.ticks.time_ns.argmin()])
        yield _number(9, start_ns) + _number(10, span[1] - start_ns)  # time_nanos, duration_nanos
    yield _bytes(11, time_type)  # period_type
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
