"""Builds the parts of requests from plain values, refusing those that make no sense."""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TypedDict, TypeVar

from google.protobuf.duration_pb2 import Duration

from ynp import times
from ynp.errors import InvalidArgument, NoSuchProcess
from ynp.v1.agent_pb2 import Breakdown, ProbeOrder
from ynp.v1.common_pb2 import (
    CLOCK_UNSPECIFIED,
    RECORDING_UNSPECIFIED,
    Clock,
    Recording,
    ThreadState,
)
from ynp.v1.session_pb2 import (
    PROBE_MODE_DISABLED,
    TRACING_MODE_UNSPECIFIED,
    AllocSettings,
    ProbeMode,
    ProbeRule,
    ProbeSettings,
    SamplingSettings,
    TracingMode,
    TracingSettings,
)
from ynp.v1.view_pb2 import GROUPING_UNSPECIFIED, FilterRule, Grouping, Measure, Selector

Value = TypeVar("Value", bound=int)


class Selectors(TypedDict, total=False):
    """The part of a source that a view or an export covers. The default is all of it."""

    clock: str | None
    start: datetime | timedelta | str | None
    end: datetime | timedelta | str | None
    threads: Iterable[int | str]
    states: Iterable[str]
    no_idle: bool
    data: str | None
    functions: Iterable[str]
    live: bool | None
    filters: Iterable[tuple[str, str]] | None
    measure: str | None
    hosts: Iterable[str]


def selector(
    *,
    clock: str | None = None,
    start: datetime | timedelta | str | None = None,
    end: datetime | timedelta | str | None = None,
    threads: Iterable[int | str] = (),
    states: Iterable[str] = (),
    no_idle: bool = False,
    data: str | None = None,
    functions: Iterable[str] = (),
    live: bool | None = None,
    filters: Iterable[tuple[str, str]] | None = None,
    measure: str | None = None,
    hosts: Iterable[str] = (),
) -> Selector:
    return Selector(
        clock=_clock(clock),
        start=None if start is None else times.point(start),
        end=None if end is None else times.point(end),
        threads=several(threads),
        states=[_named("thread state", ThreadState.items(), name) for name in several(states)],
        no_idle=no_idle,
        data=RECORDING_UNSPECIFIED if data is None else recording(data),
        functions=several(functions),
        live=live,
        filters=[_rule(*each) for each in filters or ()],
        unfiltered=filters is not None,
        measure=_measure(measure),
        hosts=host_patterns(hosts),
    )


def host_patterns(lists: Iterable[str]) -> list[str]:
    """The globs in these comma lists."""
    patterns = [pattern.strip() for listed in several(lists) for pattern in listed.split(",")]
    if not all(patterns):
        raise InvalidArgument("A host's name is empty.", "Give a name, or a glob such as 'web-*'.")
    return patterns


def grouping(name: str | None) -> Grouping.ValueType:
    return GROUPING_UNSPECIFIED if name is None else _named("grouping", Grouping.items(), name)


def breakdown(name: str) -> Breakdown.ValueType:
    return _named("breakdown", Breakdown.items(), name)


def probe_order(name: str) -> ProbeOrder.ValueType:
    return _named("probe order", ProbeOrder.items(), name)


def sampling(
    duration: float | timedelta | str | None,
    rate: float | None,
    clock: str | None,
    blocking: bool | None,
    tasks: bool | None = None,
) -> SamplingSettings:
    if rate is not None and not 0 < rate < math.inf:
        raise InvalidArgument(f"Cannot sample at {rate:g} Hz.", "Give a rate above 0, such as 100.")
    return SamplingSettings(
        rate_hz=rate, clock=_clock(clock), blocking=blocking, duration=length(duration), tasks=tasks
    )


def length(duration: float | timedelta | str | None) -> Duration | None:
    """How long a recording is to run."""
    message = None if duration is None else times.duration(duration)
    if message is not None and not message.ToNanoseconds():
        raise InvalidArgument(
            "A duration of 0 would record nothing.",
            "Give a longer one, or none to go on until stopped.",
        )
    return message


def tracing(
    mode: str | None,
    clock: str | None,
    adaptive: bool | None,
    no_inlining: bool | None,
    concrete_classes: bool | None,
    from_main: bool,
) -> TracingSettings:
    return TracingSettings(
        mode=TRACING_MODE_UNSPECIFIED
        if mode is None
        else _named("tracing mode", TracingMode.items(), mode),
        clock=_clock(clock),
        adaptive=adaptive,
        no_inlining=no_inlining,
        concrete_classes=concrete_classes,
        from_main=from_main,
    )


def alloc(each: int | None, size_limit: int | None, count_only: bool | None) -> AllocSettings:
    for name, number in ("each", each), ("size_limit", size_limit):
        if number is not None and not 0 <= number < 2**63:
            raise InvalidArgument(f"{name} cannot be {number}.", "Give a whole number from 0 up.")
    return AllocSettings(each=each, size_limit=size_limit, count_only=count_only)


def probes(rules: Iterable[tuple[str, str]]) -> ProbeSettings:
    modes = [*ProbeMode.items(), ("PROBE_MODE_DISABLE", PROBE_MODE_DISABLED)]  # as the option
    return ProbeSettings(
        rules=[
            ProbeRule(pattern=pattern, mode=_named("probe mode", modes, mode))
            for mode, pattern in rules
        ]
    )


def recording(name: str) -> Recording.ValueType:
    return _named("recording", Recording.items(), name)


def pid(number: int) -> int:
    if not 0 < number < 2**31:
        raise NoSuchProcess(
            f"There is no process {number}.", "`ynp ps` lists the Python processes."
        )
    return number


def several(values: Iterable[int | str]) -> list[str]:
    """The values as text. One string is one value, not a list of letters."""
    return [values] if isinstance(values, str) else [str(value) for value in values]


def _rule(kind: str, patterns: str) -> FilterRule:
    from ynp.filter_sets import expand

    if kind not in ("include", "exclude"):
        raise InvalidArgument(f"There is no filter rule '{kind}'.", "Use include or exclude.")
    return FilterRule(include=kind == "include", patterns=expand(patterns))


def _measure(name: str | None) -> Measure.ValueType:
    return Measure.ValueType(0) if name is None else _named("measure", Measure.items(), name)


def _clock(name: str | None) -> Clock.ValueType:
    return CLOCK_UNSPECIFIED if name is None else _named("clock", Clock.items(), name)


def _named(kind: str, members: Iterable[tuple[str, Value]], name: str) -> Value:
    """The enum member with this short name: of the kind 'clock', `cpu` is CLOCK_CPU."""
    known = {full[len(kind) + 1 :].lower(): value for full, value in members if value}
    try:
        return known[name.strip().lower().replace("-", "_")]
    except KeyError:
        raise InvalidArgument(
            f"There is no {kind} called '{name}'.", f"Choose from: {', '.join(known)}."
        ) from None
