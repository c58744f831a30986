"""Readings of the counters of processes, as a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ynpd.profile.stacks import Amounts, Mask

UNKNOWN = -1

# A reading covers the span that ends at its time.
READING_COLUMNS = (
    *("time_ns", "span_ns"),
    *("rss_bytes", "threads", "open_files"),  # at the span's end; the rest are increases
    *("cpu_ns", "user_ns", "system_ns"),
    *("minor_faults", "major_faults", "context_switches"),
    *("read_bytes", "write_bytes", "disk_read_bytes", "disk_write_bytes"),
    *("young_collections", "middle_collections", "full_collections"),
    *("ticked_ns", "gil_held_ns", "gil_wait_ns"),
)
COLUMNS = (*READING_COLUMNS, "process")  # the last is an index into Profile.processes


@dataclass(frozen=True, eq=False)
class Telemetry:
    """All of COLUMNS. The readings of each process are in order of time."""

    columns: Mapping[str, Amounts]

    def __len__(self) -> int:
        return len(self.columns["time_ns"])

    @property
    def span_ns(self) -> tuple[int, int] | None:
        """The times of the first and last reading, if there is any."""
        times = self.columns["time_ns"]
        return (int(times.min()), int(times.max())) if len(times) else None

    def where(self, keep: Mask) -> "Telemetry":
        return Telemetry({name: column[keep] for name, column in self.columns.items()})

    def after(self, time_ns: int) -> "Telemetry":
        return self.where(self.columns["time_ns"] > time_ns)

    def in_order(self) -> "Telemetry":
        order = np.argsort(self.columns["time_ns"], kind="stable")
        return Telemetry({name: column[order] for name, column in self.columns.items()})

    def of_process(self, number: int) -> "Telemetry":
        """Say that all these readings are of that process."""
        return Telemetry({**self.columns, "process": np.full(len(self), number, np.int64)})


def joined(parts: Sequence[Telemetry]) -> Telemetry:
    return Telemetry({name: np.concatenate([p.columns[name] for p in parts]) for name in COLUMNS})
