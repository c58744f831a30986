"""Says what a view is based on."""

from collections.abc import Iterator

from ynp.v1.common_pb2 import Clock, Recording
from ynp.v1.view_pb2 import Coverage
from ynpd.cli import wording


def sample_lines(coverage: Coverage) -> Iterator[str]:
    """For a view whose percentages are of the samples selected."""
    if coverage.samples:
        clock = wording.enum_word(Clock, coverage.clock)
        yield (
            f"{wording.count(coverage.samples, 'sample')}: {wording.span(coverage.total_ns)}"
            f" on the {clock} clock, summed over threads."
        )
    elif coverage.idle_samples:
        yield "Every sample is an idle wait."
    else:
        yield "No samples are selected."
    yield from data_lines(coverage)


def data_lines(coverage: Coverage) -> Iterator[str]:
    if coverage.idle_samples:
        yield f"Idle waits are left out: {wording.count(coverage.idle_samples, 'sample')}."
    yield range_line(coverage)
    yield from wording.health(coverage.health)


def range_line(coverage: Coverage) -> str:
    if not coverage.HasField("start_time"):
        return "Nothing was recorded in that range."
    kinds = (coverage.data, *coverage.other_data)
    data = " and ".join(wording.enum_word(Recording, kind) for kind in kinds)
    return f"Data: {data}, {wording.period(coverage.start_time, coverage.end_time)}."
