"""The recordings that need the agent, and what messages call them."""

from typing import TypeAlias

from ynp.v1 import common_pb2

Recording: TypeAlias = common_pb2.Recording.ValueType

TRACING = common_pb2.RECORDING_TRACING
ALLOC = common_pb2.RECORDING_ALLOC
EXCEPTIONS = common_pb2.RECORDING_EXCEPTIONS
PROBES = common_pb2.RECORDING_PROBES

NAMES = {TRACING: "tracing", ALLOC: "alloc", EXCEPTIONS: "exceptions", PROBES: "probes"}
TITLES = {
    TRACING: "Tracing",
    ALLOC: "The recording of allocations",
    EXCEPTIONS: "The recording of exceptions",
    PROBES: "The recording of probes",
}
