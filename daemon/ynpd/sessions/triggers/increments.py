"""Saves a session in successive snapshots, each with only what the ones before it lack."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ynp.v1.common_pb2 import SamplingHealth
from ynpd.profile.combine import combine
from ynpd.profile.cutting import cut
from ynpd.profile.merge import merge
from ynpd.profile.model import SAMPLING, Profile, Recording, Samples
from ynpd.sessions.errors import Reason, Refusal
from ynpd.sessions.library import Library

if TYPE_CHECKING:
    from ynpd.sessions.session import Session


class NothingNew(Refusal):
    def __init__(self) -> None:
        super().__init__(
            Reason.WRONG_STATE,
            "Nothing new has been recorded, so no snapshot was saved.",
            "Start sampling, or put `profile for 10s` before a trigger's `capture`.",
        )


@dataclass(frozen=True, slots=True)
class _Mark:
    """How far one data set of one process has been saved."""

    time_ns: int = 0
    health: SamplingHealth = field(default_factory=SamplingHealth)


@dataclass(frozen=True, slots=True)
class _Marks:
    """How far one process has been saved."""

    data_sets: Mapping[Recording, _Mark] = field(default_factory=dict)
    reading_ns: int = 0
    episodes: frozenset[int] = frozenset()  # hashes: one that has gone on is saved again

    def of(self, recording: Recording) -> _Mark:
        return self.data_sets.get(recording, _Mark())


class Increments:
    """Each child has marks of its own, because their samplers are not drained at one moment."""

    def __init__(self, session: "Session", library: Library) -> None:
        self._session = session
        self._library = library
        self._marks: dict[str, _Marks] = {}

    def save(self) -> None:
        """After a failure, the next call covers this one's samples too."""
        session, members = self._session, self._session.members()
        marks = {each.id: self._marks.get(each.id, _Marks()) for each in members}
        growing = [each for each in members if _may_have_more(each, marks[each.id])]
        if not growing:
            raise NothingNew
        saved_whole = [
            (each, each.holdings.extent())
            for each in growing
            if not each.sampling_rate() and not marks[each.id].of(SAMPLING).time_ns
        ]
        profiles = []
        for member in dict.fromkeys([session, *growing]):  # the first names the snapshot
            profile, marks[member.id] = _after(member.own_profile(), marks[member.id])
            profiles.append((member.origin.process, profile))
        whole = combine(profiles)
        if not whole.holds_anything:
            raise NothingNew
        snapshot = self._library.save(whole, session.settings.snapshot_name_format)
        session.log.info(f"Saved what is new as the snapshot {snapshot.name}.")
        self._marks = marks
        for member in growing:
            ends_ns = {each: mark.time_ns for each, mark in marks[member.id].data_sets.items()}
            member.holdings.keep_apart(ends_ns)
        for member, extent in saved_whole:  # so that the session's end does not save it again
            member.holdings.saved = extent
            member.try_to_remember()


def _may_have_more(member: "Session", marks: _Marks) -> bool:
    """Tell without unpacking anything."""
    read = member.holdings.telemetry.span_ns()
    if member.is_recording() or (read and read[1] > marks.reading_ns):
        return True
    return any(
        (span := summary.span_ns) and span[1] > marks.of(recording).time_ns
        for recording, summary in member.holdings.summaries().items()
    )


def _after(profile: Profile, marks: _Marks) -> tuple[Profile, _Marks]:
    """The later ticks with the faults counted since, and the marks that saving them leads to."""
    data_sets, moved = {}, dict(marks.data_sets)
    for recording, whole in profile.data_sets.items():
        mark = marks.of(recording)
        part = merge([cut(whole, whole.ticks.time_ns > mark.time_ns)])  # drops what no run uses
        if len(part.ticks) or recording == SAMPLING:
            data_sets[recording] = replace(part, health=_health(part, whole.health, mark.health))
        moved[recording] = _Mark(part.span_ns[1] if part.span_ns else mark.time_ns, whole.health)
    telemetry = (profile.telemetry and profile.telemetry.after(marks.reading_ns)) or None
    reading_ns = int(telemetry.columns["time_ns"][-1]) if telemetry else marks.reading_ns
    by_hash = {hash(episode.SerializeToString()): episode for episode in profile.episodes}
    episodes = tuple(episode for key, episode in by_hash.items() if key not in marks.episodes)
    later = Profile(profile.processes, data_sets, telemetry, episodes)
    return later, _Marks(moved, reading_ns, frozenset(by_hash))


def _health(part: Samples, now: SamplingHealth, before: SamplingHealth) -> SamplingHealth:
    ticks, weight_ns = len(part.ticks), int(part.ticks.weight_ns.sum())
    return SamplingHealth(
        requested_rate_hz=now.requested_rate_hz,
        achieved_rate_hz=ticks * 1e9 / weight_ns if weight_ns else 0,
        ticks=ticks,
        lost_ticks=Counter(dict(now.lost_ticks)) - Counter(dict(before.lost_ticks)),
        failed_reads=Counter(dict(now.failed_reads)) - Counter(dict(before.failed_reads)),
        retaken_samples=max(now.retaken_samples - before.retaken_samples, 0),
    )
