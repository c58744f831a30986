"""Puts wishes into the agent's own terms."""

from dataclasses import replace

from ynp.v1 import common_pb2, session_pb2
from ynp_attach.agent import records
from ynpd.analysis.patterns import split_patterns
from ynpd.sessions.agent.kinds import ALLOC, EXCEPTIONS, PROBES, TRACING, Recording
from ynpd.sessions.agent.wishes import Wish
from ynpd.sessions.settings import SessionSettings

KINDS = {
    TRACING: records.Kind.TRACING,
    ALLOC: records.Kind.ALLOCATIONS,
    EXCEPTIONS: records.Kind.EXCEPTIONS,
    PROBES: records.Kind.PROBES,
}


def plan(
    recording: Recording, wish: Wish, settings: SessionSettings, probes: tuple[str, ...]
) -> records.Plan:
    if wish.tracing:
        return _tracing(wish.tracing, settings)
    if alloc := wish.alloc:
        size_limit = alloc.size_limit if alloc.HasField("size_limit") else None
        return records.AllocationsPlan(alloc.each, size_limit, alloc.count_only)
    return records.ProbesPlan(probes) if recording == PROBES else records.ExceptionsPlan()


def _tracing(asked: session_pb2.TracingSettings, settings: SessionSettings) -> records.TracingPlan:
    full = asked.mode == session_pb2.TRACING_MODE_FULL
    rules = (item.partition("=") for item in (() if full else settings.filters))
    tracing = records.TracingPlan(
        full=full,
        cpu_time=asked.clock == common_pb2.CLOCK_CPU,
        filters=tuple(
            (kind == "include", pattern)
            for kind, _, patterns in rules
            for pattern in split_patterns(patterns)
        ),
        adaptive=asked.adaptive and not full,
        no_inlining=asked.no_inlining,
        concrete_classes=asked.concrete_classes,
        from_main=asked.from_main,
    )
    if asked.HasField("adaptive_min_calls"):
        tracing = replace(tracing, adaptive_min_calls=asked.adaptive_min_calls)
    if asked.HasField("adaptive_max_average_ns"):
        tracing = replace(tracing, adaptive_max_average_ns=asked.adaptive_max_average_ns)
    return tracing
