"""Describes the events of probes, for the formats that are timelines."""

from collections.abc import Iterator
from dataclasses import dataclass

from ynpd.export.sequence import Track
from ynpd.profile.agent_runs import NO_AMOUNT, Events
from ynpd.profile.selection import Selection


@dataclass(frozen=True, slots=True)
class Interval:
    probe: str
    title: str
    start_ns: int
    end_ns: int
    stack: int
    details: dict[str, str | int]


def intervals(selection: Selection, track: Track) -> list[Interval]:
    """In order of their starts, and each before those that it contains."""
    return sorted(_intervals(selection, track), key=lambda each: (each.start_ns, -each.end_ns))


def _intervals(selection: Selection, track: Track) -> Iterator[Interval]:
    runs = selection.samples.runs
    assert isinstance(runs, Events)
    for run, start_ns in zip(track.runs.tolist(), track.start_ns.tolist(), strict=True):
        operation, subject = runs.operation[run], runs.subject[run]
        details = {"operation": operation, "subject": subject, "outcome": runs.outcome[run]}
        if runs.amount[run] != NO_AMOUNT:
            details["amount"] = int(runs.amount[run])
        end_ns = start_ns + int(selection.weights_ns[run])
        title = f"{operation} {subject}".strip()
        yield Interval(runs.probe[run], title, start_ns, end_ns, int(runs.stack[run]), details)
