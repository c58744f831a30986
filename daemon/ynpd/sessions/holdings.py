"""What one session has recorded: a buffer for each data set."""

from ynp.v1 import common_pb2
from ynpd.profile.buffer import BUFFER_FULL, SampleBuffer
from ynpd.profile.model import Profile
from ynpd.profile.snapshot import FOLDERS


class Holdings:
    """Merging, saving, restoring and eviction know data sets only through this."""

    def __init__(self, limit_bytes: int, saved: tuple[int, ...]) -> None:
        self.buffers = {recording: SampleBuffer(limit_bytes) for recording in FOLDERS}
        self.saved = saved

    def profile(self, process: common_pb2.Process) -> Profile:
        data_sets = {recording: buffer.samples() for recording, buffer in self.buffers.items()}
        return Profile((process,), data_sets)

    def load(self, profile: Profile) -> None:
        for recording, samples in profile.data_sets.items():
            self.buffers[recording].load(samples)

    def count_as_lost(self, other: "Holdings") -> None:
        """Own up to the ticks of a child that has had to make room."""
        for recording, buffer in self.buffers.items():
            health = other.buffers[recording].summary().health
            buffer.count_faults({BUFFER_FULL: health.ticks}, {})
            buffer.count_faults(health.lost_ticks, {})

    @property
    def size_bytes(self) -> int:
        return sum(buffer.size_bytes for buffer in self.buffers.values())

    @property
    def empty(self) -> bool:
        return all(buffer.empty for buffer in self.buffers.values())

    def extent(self) -> tuple[int, ...]:
        """The first and last time of each data set that holds anything."""
        spans = (buffer.summary().span_ns for buffer in self.buffers.values())
        return tuple(time_ns for span in spans for time_ns in span or ())

    @property
    def unsaved(self) -> bool:
        return self.extent() not in ((), self.saved)
