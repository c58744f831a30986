"""What one session has recorded: a buffer for each data set, its telemetry and its episodes."""

from collections.abc import Callable, Collection

from ynp.v1 import common_pb2
from ynpd.profile.buffer import BUFFER_FULL, SampleBuffer
from ynpd.profile.buffer_pool import Buffer
from ynpd.profile.model import RECORDER, SAMPLING, TASKS, TELEMETRY, Profile, Recording
from ynpd.profile.telemetry_buffer import TelemetryBuffer
from ynpd.sessions.episodes import EpisodeLog
from ynpd.sessions.settings import SessionSettings

PROFILED = (SAMPLING, TASKS)  # what somebody asked for, and which therefore is never just dropped
ALWAYS_ON = (RECORDER, TELEMETRY)
EVERYTHING = (*PROFILED, *ALWAYS_ON)


class Holdings:
    """Merging, saving, restoring and eviction know data sets only through this."""

    def __init__(
        self,
        limit_bytes: int,
        settings: SessionSettings,
        saved: tuple[int, ...],
        grew: Callable[[int], None] = lambda _: None,
    ) -> None:
        self.buffers = {
            each: SampleBuffer(limit_bytes, grew) for each in (SAMPLING, RECORDER, TASKS)
        }
        self.telemetry = TelemetryBuffer(limit_bytes, grew)
        self.episodes = EpisodeLog()
        self.saved = saved
        self.configure(settings)

    def configure(self, settings: SessionSettings) -> None:
        keep_ns = round(settings.telemetry_limit * 1e9)
        self.buffers[RECORDER].keep_ns = self.telemetry.keep_ns = keep_ns
        self.episodes.keep_seconds = settings.telemetry_limit
        for recording in (SAMPLING, RECORDER):
            self.buffers[recording].dead_thread_limit = settings.dead_thread_limit

    def profile(
        self, process: common_pb2.Process, wanted: Collection[Recording] = EVERYTHING
    ) -> Profile:
        unpacked = {each: self.buffers[each].samples() for each in self.buffers if each in wanted}
        data_sets = {k: v for k, v in unpacked.items() if k == SAMPLING or len(v.ticks)}
        telemetry = self.telemetry.telemetry() if TELEMETRY in wanted else None
        return Profile((process,), data_sets, telemetry or None, self.episodes.episodes())

    def load(self, profile: Profile) -> None:
        for recording, samples in profile.data_sets.items():
            self.buffers[recording].load(samples)
        if profile.telemetry:
            self.telemetry.load(profile.telemetry)
        self.episodes.load(profile.episodes)

    def clear_profiled(self) -> None:
        for recording in PROFILED:
            self.buffers[recording].clear()

    def clear_always_on(self) -> None:
        self.buffers[RECORDER].clear()
        self.telemetry.clear()
        self.episodes.clear()

    def count_as_lost(self, other: "Holdings") -> None:
        """Own up to the ticks of a child that has had to make room."""
        for recording, buffer in self.buffers.items():
            health = other.buffers[recording].summary().health
            buffer.count_faults({BUFFER_FULL: health.ticks}, {})
            buffer.count_faults(health.lost_ticks, {})

    @property
    def all_buffers(self) -> list[Buffer]:
        return [*self.buffers.values(), self.telemetry]

    @property
    def size_bytes(self) -> int:
        return sum(buffer.size_bytes for buffer in self.all_buffers) + self.episodes.size_bytes

    @property
    def profiled(self) -> bool:
        return not all(self.buffers[recording].empty for recording in PROFILED)

    @property
    def has_always_on(self) -> bool:
        return bool(self.telemetry) or not self.buffers[RECORDER].empty

    @property
    def empty(self) -> bool:
        return not (self.profiled or self.has_always_on)

    def extent(self) -> tuple[int, ...]:
        """The first and last time of each profiled data set that holds anything."""
        spans = (self.buffers[recording].summary().span_ns for recording in PROFILED)
        return tuple(time_ns for span in spans for time_ns in span or ())

    @property
    def unsaved(self) -> bool:
        return self.extent() not in ((), self.saved)
