"""Turns the sampler's reports of threads that stand still into episodes."""

import struct
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import cast
from weakref import WeakKeyDictionary

from ynp.v1 import common_pb2, episode_pb2
from ynp_attach.dump import dump
from ynp_attach.errors import AttachError, BadMemory
from ynp_attach.hangs.inspection import BUSY_STATES, Hang, Inspection, Unsteady
from ynp_attach.hangs.kernel import times_blocked
from ynp_attach.records import Batch, Standstill
from ynp_attach.target import Target
from ynpd.sessions.episodes import EpisodeLog
from ynpd.sessions.frame_message import frame_message
from ynpd.sessions.settings import SessionSettings
from ynpd.sessions.text import valid_text

_TICK = struct.Struct("<q8x")  # the time_ns of TICK_FIELDS
_REFRESH_SECONDS = 1.0
_HANDOVER_SECONDS = 5.0
_MAX_LOOKS = 3
_WAKING_NS = 10**9  # after a pause, for the sampler to see the threads that it woke
_CHANGING = (Unsteady, BadMemory, OSError)


@dataclass(eq=False, slots=True)
class _Frozen:
    """It is its own key in the log."""

    hang: Hang
    episode: episode_pb2.Episode
    logged: bool = False
    reported: bool = True  # by this sampler, which will then also report the end


# What a watcher had to end only because its sampler did, and when, for the session's next one.
_handovers: WeakKeyDictionary[EpisodeLog, tuple[float, list[_Frozen]]] = WeakKeyDictionary()


class FrozenWatcher:
    """Follows one sampler. It is for one thread at a time."""

    def __init__(self, target: Target, settings: SessionSettings, log: EpisodeLog) -> None:
        self._target = target
        self._log = log
        self._frozen_after_ns = round(settings.frozen_after * 1e9)
        self._pause_over_at = log.pauses.over_at
        self._unexamined: dict[int, tuple[Standstill, int]] = {}  # with the looks so far, by tid
        self._frozen: dict[int, _Frozen] = {}
        self._just_ended: list[_Frozen] = []
        self._tick_ns = 0
        self._refresh_at = 0.0
        left_at, left = _handovers.pop(log, (0.0, []))
        if left and time.monotonic() - left_at < _HANDOVER_SECONDS:
            self._resume(left)

    def on_batch(self, batch: Batch) -> None:
        if batch.ticks:
            (self._tick_ns,) = _TICK.unpack(batch.ticks[-_TICK.size :])
            self._just_ended = []
        for report in batch.standstills:
            self._note(report)
        if self._log.pauses.ongoing:
            return
        if self._pause_over_at != self._log.pauses.over_at:
            self._pause_over_at = self._log.pauses.over_at
            self._count_blocks_anew()
        news = batch.standstills or (self._unexamined and batch.ticks)
        if news or (self._frozen and time.monotonic() >= self._refresh_at):
            look = Inspection(self._target)
            self._check_unreported(look)
            self._examine(look)
            self._publish(look)

    def close(self) -> None:
        for tid in list(self._frozen):
            self._end(tid)
        _handovers[self._log] = time.monotonic(), self._just_ended

    def _resume(self, left: Iterable[_Frozen]) -> None:
        look = Inspection(self._target)
        for frozen in left:
            if _lasts(look, frozen.hang):
                frozen.reported, frozen.episode.ongoing = False, True
                self._frozen[frozen.hang.tid] = frozen
        self._publish(look)

    def _note(self, report: Standstill) -> None:
        if not report.until_ns:
            self._unexamined[report.tid] = report, 0
            return
        self._unexamined.pop(report.tid, None)
        if frozen := self._frozen.get(report.tid):
            if frozen.reported:
                _extend(frozen.episode, report.until_ns)
            pauses = self._log.pauses
            if pauses.ongoing or pauses.total_ns(report.until_ns - _WAKING_NS):
                frozen.reported, self._refresh_at = False, 0.0  # it may be we who woke it
            else:
                self._end(report.tid)

    def _count_blocks_anew(self) -> None:
        """To stop a thread is to wake it, and it blocks once more when it is let go."""
        for tid, frozen in self._frozen.items():
            if frozen.hang.times_blocked is not None:
                with suppress(*_CHANGING):
                    count = times_blocked(self._target.process.pid, tid)
                    frozen.hang = replace(frozen.hang, times_blocked=count)

    def _end(self, tid: int) -> None:
        frozen = self._frozen.pop(tid)
        frozen.episode.ongoing = False
        self._just_ended.append(frozen)
        if frozen.logged:
            self._log.put(frozen, frozen.episode)

    def _check_unreported(self, look: Inspection) -> None:
        """A new sampler takes `frozen_after` to notice what the one before had."""
        for tid, frozen in list(self._frozen.items()):
            if frozen.reported:
                continue
            if not _lasts(look, frozen.hang):
                self._end(tid)
            elif self._unexamined.pop(tid, None):
                frozen.reported = True

    def _examine(self, look: Inspection) -> None:
        """A thread that did move is reported so with the next tick, and gets no second look."""
        waiting, self._unexamined = self._unexamined, {}
        states_now = cache(lambda: {each.tid: each.state for each in dump(self._target)})
        for tid, (report, looks) in waiting.items():
            paused_ns = self._log.pauses.total_ns(report.since_ns)
            if paused_ns and self._tick_ns - report.since_ns - paused_ns < self._frozen_after_ns:
                self._unexamined[tid] = report, looks
                continue
            try:
                state = states_now().get(tid, report.state) if paused_ns else report.state
                if hang := look.hang(tid, state, insist=looks > 0):
                    self._frozen[tid] = _Frozen(hang, self._describe(look, hang, report.since_ns))
            except (*_CHANGING, AttachError):
                if looks + 1 < _MAX_LOOKS:
                    self._unexamined[tid] = report, looks + 1

    def _describe(self, look: Inspection, hang: Hang, since_ns: int) -> episode_pb2.Episode:
        episode = episode_pb2.Episode(
            kind=episode_pb2.EPISODE_KIND_FROZEN,
            name=valid_text(look.name(hang.tid)),
            tid=hang.tid,
            pid=self._target.process.pid,
            ongoing=True,
            state=cast(common_pb2.ThreadState.ValueType, hang.state),
            frames=map(frame_message, look.frames(hang)),
        )
        episode.start.FromNanoseconds(since_ns)
        if hang.awaited:
            episode.lock.id, episode.lock.type = hang.awaited.address, hang.awaited.type
        return episode

    def _publish(self, look: Inspection) -> None:
        self._refresh_at = time.monotonic() + _REFRESH_SECONDS
        owners = {tid: _update_owner(look, frozen) for tid, frozen in self._frozen.items()}
        deadlocked = _on_cycles(owners)
        # Known ones first, so that whoever hears of a new one finds the rest of its cycle logged.
        for frozen in sorted(self._frozen.values(), key=lambda each: not each.logged):
            tid, episode = frozen.hang.tid, frozen.episode
            if tid in deadlocked:
                episode.lock.deadlock = True
            elif episode.HasField("lock"):
                episode.lock.deadlock = False
            _extend(episode, self._tick_ns)
            if frozen.logged or not self._merely_joins(frozen.hang, owners[tid]):
                frozen.logged = True
                self._log.put(frozen, episode)

    def _merely_joins(self, hang: Hang, owner: int | None) -> bool:
        """The main thread is idle while it joins a thread that works, or is idle itself."""
        if hang.tid != self._target.process.pid or not (hang.awaited and hang.awaited.joined):
            return False
        joined = self._frozen.get(owner or 0)
        return joined is None or joined.hang.state in BUSY_STATES


def _lasts(look: Inspection, hang: Hang) -> bool:
    with suppress(*_CHANGING):
        return look.lasts(hang)
    return False


def _update_owner(look: Inspection, frozen: _Frozen) -> int | None:
    """A lock can change hands while one thread goes on waiting for it."""
    lock, owner = frozen.episode.lock, None
    if frozen.hang.awaited:
        with suppress(*_CHANGING):
            owner = look.owner(frozen.hang.awaited)
            if owner == frozen.hang.tid:  # it has just got the lock, so its end is about to come
                return None
            if owner is None:
                lock.ClearField("owner_tid")
                lock.ClearField("owner_name")
            elif owner != lock.owner_tid:
                lock.owner_tid, lock.owner_name = owner, valid_text(look.name(owner))
    return owner


def _on_cycles(owners: Mapping[int, int | None]) -> set[int]:
    """Return the threads that following the owners leads back to."""
    found: set[int] = set()
    seen: set[int] = set()
    for start in owners:
        path = []
        tid: int | None = start
        while tid is not None and tid not in seen:
            seen.add(tid)
            path.append(tid)
            tid = owners.get(tid)
        if tid is not None and tid in path:
            found.update(path[path.index(tid) :])
    return found


def _extend(episode: episode_pb2.Episode, until_ns: int) -> None:
    episode.duration_ns = max(episode.duration_ns, until_ns - episode.start.ToNanoseconds())
