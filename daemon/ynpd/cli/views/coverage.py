"""Says what a view is based on."""

from collections.abc import Iterator

from ynp.v1.common_pb2 import (
    CLOCK_WALL,
    RECORDING_RECORDER,
    RECORDING_SAMPLING,
    RECORDING_TASKS,
    RECORDING_TRACING,
    Clock,
    Recording,
)
from ynp.v1.view_pb2 import Coverage
from ynpd.cli import wording
from ynpd.cli.terminal import plain
from ynpd.profile.remedies import ways_to_record

_MOST_HOSTS = 5

# What each of the agent's recordings counts.
_NOUNS = {
    "tracing": "call",
    "alloc": "recorded allocation",
    "exceptions": "exception",
    "probes": "event",
}


def counted(coverage: Coverage) -> str:
    """Its samples, or what the agent's recording has in their place."""
    noun = _NOUNS.get(wording.enum_word(Recording, coverage.data), "sample")
    return wording.count(coverage.samples, noun)


def sample_lines(coverage: Coverage, most_hosts: int = _MOST_HOSTS) -> Iterator[str]:
    """For a view whose percentages are of the samples selected."""
    traced = coverage.data == RECORDING_TRACING
    if coverage.samples or (traced and coverage.total_ns):
        has_tasks = RECORDING_TASKS in coverage.other_data and coverage.clock == CLOCK_WALL
        clock = wording.enum_word(Clock, coverage.clock)
        yield (
            f"{counted(coverage)}: {wording.span(coverage.total_ns)}"
            f" on the {clock} clock, summed over threads{' and tasks' * has_tasks}."
        )
    elif coverage.idle_samples:
        yield "Every sample is an idle wait."
    else:
        yield f"No {'calls' if traced else 'samples'} are selected."
    if traced:
        yield from agent_lines(coverage, RECORDING_TRACING)
    else:
        yield from data_lines(coverage, most_hosts)


def agent_lines(coverage: Coverage, recording: int) -> Iterator[str]:
    """The range and losses of one of the agent's recordings, or else how to start it."""
    if coverage.HasField("start_time"):
        yield range_line(coverage)
    else:
        name = wording.enum_word(Recording, recording)
        yield f"There is no {name} recording in that range. To make one, which loads the agent:"
        yield f"{ways_to_record(name)}."
    lost = dict(coverage.lost)
    gaps = lost.pop(wording.GAPS, 0)
    yield from wording.losses("Not kept", lost)
    if gaps:
        yield wording.gaps(gaps)
    yield from host_lines(coverage)


def data_lines(coverage: Coverage, most_hosts: int = _MOST_HOSTS) -> Iterator[str]:
    if coverage.idle_samples:
        yield f"Idle waits are left out: {wording.count(coverage.idle_samples, 'sample')}."
    yield range_line(coverage)
    is_spliced = coverage.data == RECORDING_RECORDER and RECORDING_SAMPLING in coverage.other_data
    yield from wording.health(coverage.health)
    if is_spliced and coverage.health.ticks:
        yield "That rate is the recorder's. Where sampling has a higher one, its samples are used."
    yield from host_lines(coverage, most_hosts)


def host_lines(coverage: Coverage, most: int = _MOST_HOSTS) -> Iterator[str]:
    """How many hosts there are, if several, and which have failed."""
    held, failed = {process.host for process in coverage.processes}, coverage.failed_hosts
    if len(held) > 1:
        yield f"Hosts: {len(held):,}, with {len(coverage.processes):,} processes."
    for host in failed[:most]:
        extent = "incomplete" if host.name in held else "missing"
        yield plain(f"Host {host.name} is {extent}: {host.problem}")
    if len(failed) > most:
        yield f"{len(failed):,} hosts are missing or incomplete: see `--view hosts`."


def range_line(coverage: Coverage) -> str:
    if not coverage.HasField("start_time"):
        return "Nothing was recorded in that range."
    kinds = (coverage.data, *coverage.other_data)
    data = " and ".join(wording.enum_word(Recording, kind) for kind in kinds)
    return f"Data: {data}, {wording.period(coverage.start_time, coverage.end_time)}."
