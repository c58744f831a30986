"""What one session has recorded: a buffer for each data set, its telemetry and its episodes."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from ynp.v1 import common_pb2
from ynpd.profile.agent_buffer import AgentBuffer
from ynpd.profile.agent_runs import AGENT_RUNS
from ynpd.profile.buffer import BUFFER_FULL, SampleBuffer, Summary
from ynpd.profile.buffer_pool import Buffer
from ynpd.profile.count_buffer import CountBuffer
from ynpd.profile.event_buffer import EventBuffer
from ynpd.profile.model import PROBES, RECORDER, SAMPLING, TASKS, TELEMETRY, Profile, Recording
from ynpd.profile.telemetry_buffer import TelemetryBuffer
from ynpd.sessions.episodes import EpisodeLog
from ynpd.sessions.settings import SessionSettings

PROFILED = (SAMPLING, TASKS)  # what somebody asked for, and which therefore is never just dropped
ALWAYS_ON = (RECORDER, TELEMETRY)
OF_THE_AGENT = tuple(AGENT_RUNS)  # never just dropped either
EVERYTHING = (*PROFILED, *OF_THE_AGENT, *ALWAYS_ON)


class Faults(NamedTuple):
    """By reason."""

    lost: Counter[str]
    failed_reads: Counter[str]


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
        self.counts = {
            each: CountBuffer(kind, limit_bytes, grew)
            for each, kind in AGENT_RUNS.items()
            if each != PROBES
        }
        self.events = EventBuffer(limit_bytes, grew)
        self.agent_buffers: dict[Recording, AgentBuffer] = {**self.counts, PROBES: self.events}
        self._data_sets: dict[Recording, SampleBuffer | AgentBuffer] = {
            **self.buffers,
            **self.agent_buffers,
        }
        self.telemetry = TelemetryBuffer(limit_bytes, grew)
        self.episodes = EpisodeLog()
        self.saved = saved
        self._counting = threading.Lock()
        self._carried: dict[Recording, Faults] = {}  # what `faults` adds to the buffers' counts
        self.configure(settings)

    def configure(self, settings: SessionSettings) -> None:
        keep_ns = round(settings.telemetry_limit * 1e9)
        self.buffers[RECORDER].keep_ns = self.telemetry.keep_ns = keep_ns
        self.episodes.keep_seconds = settings.telemetry_limit
        self.events.table_length = settings.probe_table_length_limit
        for recording in (SAMPLING, RECORDER):
            self.buffers[recording].dead_thread_limit = settings.dead_thread_limit

    def profile(
        self, process: common_pb2.Process, wanted: Collection[Recording] = EVERYTHING
    ) -> Profile:
        unpacked = {each: self.buffers[each].samples() for each in self.buffers if each in wanted}
        data_sets = {k: v for k, v in unpacked.items() if k == SAMPLING or len(v.ticks)}
        data_sets |= {
            k: v.samples() for k, v in self.agent_buffers.items() if k in wanted and v.used
        }
        telemetry = self.telemetry.telemetry() if TELEMETRY in wanted else None
        return Profile((process,), data_sets, telemetry or None, self.episodes.episodes())

    def load(self, profile: Profile) -> None:
        for recording, samples in profile.data_sets.items():
            with self._carrying_faults(recording):
                self._data_sets[recording].load(samples)
        if profile.telemetry:
            self.telemetry.load(profile.telemetry)
        self.episodes.load(profile.episodes)

    def summary(self, recording: Recording) -> Summary:
        """The range, count and losses of a data set, without unpacking it."""
        return self._data_sets[recording].summary()

    def summaries(self) -> dict[Recording, Summary]:
        return {recording: buffer.summary() for recording, buffer in self._data_sets.items()}

    def clear(self, recording: Recording) -> None:
        with self._carrying_faults(recording):
            self._data_sets[recording].clear()

    def faults(self) -> dict[Recording, Faults]:
        """Those that this daemon has met. A clear does not lower them."""
        with self._counting:
            return {recording: self._faults(recording) for recording in self._data_sets}

    def _faults(self, recording: Recording) -> Faults:
        health = self.summary(recording).health
        faults = Faults(Counter(dict(health.lost_ticks)), Counter(dict(health.failed_reads)))
        for counts, carried in zip(faults, self._carried.get(recording, ()), strict=False):
            counts.update(carried)
        return faults

    @contextmanager
    def _carrying_faults(self, recording: Recording) -> Iterator[None]:
        """What happens to the buffer in here leaves `faults` as it was."""
        with self._counting:
            carried = self._faults(recording)
            yield
            self._carried.pop(recording, None)
            for counts, held in zip(carried, self._faults(recording), strict=True):
                counts.subtract(held)
            self._carried[recording] = carried

    def keep_apart(self, ends_ns: Mapping[Recording, int]) -> None:
        """Never join time up to these ends with later time: only the earlier has been saved."""
        for recording in self.counts.keys() & ends_ns:
            self.counts[recording].apart_ns = ends_ns[recording]

    def clear_profiled(self) -> None:
        for recording in PROFILED:
            self.clear(recording)

    def clear_always_on(self) -> None:
        self.clear(RECORDER)
        self.telemetry.clear()
        self.episodes.clear()

    def count_as_lost(self, other: "Holdings") -> None:
        """Own up to the ticks of a child that has had to make room."""
        for recording, buffer in self.buffers.items():
            health = other.buffers[recording].summary().health
            buffer.count_faults({BUFFER_FULL: health.ticks}, {})
            with self._carrying_faults(recording):  # the child has counted these
                buffer.count_faults(health.lost_ticks, {})
        for recording, counted in self.agent_buffers.items():
            summary = other.summary(recording)
            counted.used |= other.agent_buffers[recording].used
            counted.count_lost({BUFFER_FULL: summary.samples})
            with self._carrying_faults(recording):
                counted.count_lost(summary.lost)

    @property
    def all_buffers(self) -> list[Buffer]:
        return [*self._data_sets.values(), self.telemetry]

    @property
    def size_bytes(self) -> int:
        return sum(buffer.size_bytes for buffer in self.all_buffers) + self.episodes.size_bytes

    @property
    def profiled(self) -> bool:
        return not all(self._data_sets[each].empty for each in (*PROFILED, *OF_THE_AGENT))

    @property
    def has_always_on(self) -> bool:
        return bool(self.telemetry) or not self.buffers[RECORDER].empty

    @property
    def empty(self) -> bool:
        return not (self.profiled or self.has_always_on)

    def extent(self) -> tuple[int, ...]:
        """The first and last time of each profiled data set that holds anything."""
        spans = (self.summary(each).span_ns for each in (*PROFILED, *OF_THE_AGENT))
        return tuple(time_ns for span in spans for time_ns in span or ())

    @property
    def unsaved(self) -> bool:
        return self.extent() not in ((), self.saved)
