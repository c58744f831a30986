"""Exports sampled time as an OTLP profiles request. It needs the `fleet` extra."""

import secrets
from collections.abc import Mapping

import numpy as np
from opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2 import (
    ExportProfilesServiceRequest,
)

from ynp.v1 import common_pb2
from ynpd.profile.selection import Selection
from ynpd.profile.stacks import frames_outward, sum_by

_TYPES = {common_pb2.CLOCK_WALL: "wall", common_pb2.CLOCK_CPU: "cpu"}


def request(selection: Selection, attributes: Mapping[str, str], version: str) -> bytes:
    """One profile of one resource, with the nanoseconds of each distinct stack."""
    message = ExportProfilesServiceRequest()
    samples, tables = selection.samples, message.dictionary
    strings = {"": 0}

    def string(text: str) -> int:
        return strings.setdefault(text, len(strings))

    # Entry 0 of each table stands for "not set".
    tables.mapping_table.add()
    tables.location_table.add()
    tables.function_table.add()
    tables.link_table.add()
    tables.attribute_table.add()
    tables.stack_table.add()

    resource = message.resource_profiles.add()
    for key, value in attributes.items():
        resource.resource.attributes.add(key=key).value.string_value = value
    scope = resource.scope_profiles.add()
    scope.scope.name, scope.scope.version = "ynpd", version
    profile = scope.profiles.add(profile_id=secrets.token_bytes(16))
    for kind in profile.sample_type, profile.period_type:
        kind.type_strindex = string(_TYPES[selection.coverage.clock])
        kind.unit_strindex = string("nanoseconds")
    if rate_hz := selection.coverage.health.requested_rate_hz:
        profile.period = round(1e9 / rate_hz)
    if span := samples.span_ns:
        profile.time_unix_nano = samples.ticks.start_ns
        profile.duration_nano = span[1] - profile.time_unix_nano

    weights_ns = sum_by(samples.runs.stack, selection.weights_ns, len(samples.stacks))
    seen = np.flatnonzero(weights_ns).astype(np.int32)
    stacks, moved = samples.stacks.pruned(seen)
    frames, location = stacks.distinct_frames()
    functions: dict[int, int] = {}
    for index in np.unique(stacks.function).tolist():
        function, functions[index] = samples.functions[index], len(tables.function_table)
        tables.function_table.add(
            name_strindex=string(function.label),
            filename_strindex=string(function.file),
            start_line=max(function.line, 0),
        )
    for index, line in np.column_stack((stacks.function, stacks.line))[frames].tolist():
        tables.location_table.add().lines.add(function_index=functions[index], line=max(line, 0))
    parent, locations = stacks.parent.tolist(), (location + 1).tolist()
    for stack, weight_ns in zip(moved[seen].tolist(), weights_ns[seen].tolist(), strict=True):
        profile.samples.add(stack_index=len(tables.stack_table), values=[weight_ns])
        path = [locations[each] for each in frames_outward(parent, stack)]
        tables.stack_table.add(location_indices=path)
    tables.string_table.extend(strings)
    return message.SerializeToString()
